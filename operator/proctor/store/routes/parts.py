"""The API for Proctor's other parts. A runner reaches its own run, and a build pod its own context."""

import asyncio
from collections.abc import Callable
from datetime import datetime

from aiohttp import web

from proctor.api import names
from proctor.api.allow_list import Rules
from proctor.api.competition import Rulebook
from proctor.api.ledger import ModelNews, Outcome, Uids
from proctor.api.plan import Admission, Plan
from proctor.api.resource import Cause
from proctor.api.run import Phase
from proctor.api.tasks import BuildReport, Digests, Images, ImageState
from proctor.store.errors import UnknownError
from proctor.store.identity import CALLER, Caller, Identities
from proctor.store.library import BUILDS
from proctor.store.routes import tries
from proctor.store.routes.plumbing import DIGEST, STORE, Handler, body, errors, reply, send_archive
from proctor.store.service import Store

RUN = "/runs/{uid:[0-9a-f-]{36}}"
TRY = RUN + r"/trials/{index:\d+}/{retry:\d+}/{turn:Agent|Verifier}"

type Rule = Callable[[Caller, web.Request], bool]


def application(store: Store, identities: Identities) -> web.Application:
    namespaces = store.settings.namespaces

    def operator(caller: Caller, _: web.Request) -> bool:
        return caller.account == f"{namespaces.home}:proctor-operator"

    def runner(caller: Caller, request: web.Request) -> bool:
        own = names.run_object(request.match_info["uid"])
        return (caller.account, caller.pod) == (f"{namespaces.home}:proctor-runner", own)

    def builder(caller: Caller, request: web.Request) -> bool:
        own = names.build_pod(request.match_info["digest"])
        return (caller.account, caller.pod) == (f"{namespaces.builds}:proctor-builder", own)

    def only(handler: Handler, *rules: Rule) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            request[CALLER] = await identities.of(request)
            if not any(rule(request[CALLER], request) for rule in rules):
                raise web.HTTPForbidden
            return await handler(request)

        return guarded

    app = web.Application(middlewares=[errors], client_max_size=256 * 2**20)
    app[STORE] = store
    app.add_routes(
        [
            web.get("/healthz", health),
            web.get(f"/catalogs/{DIGEST}", only(read_catalog, operator)),
            web.get("/builds", only(read_builds, operator)),
            web.post("/builds", only(report_build, operator)),
            web.get(f"/contexts/{DIGEST}", only(read_context, builder)),
            web.get(f"/bundles/{DIGEST}", only(read_bundle, operator)),
            web.post("/images", only(read_images, operator)),
            web.post("/images/wanted", only(order, operator)),
            web.post("/images/lost", only(build_again, operator)),
            web.post("/history", only(read_history, operator)),
            web.put("/allowed", only(replace_allowed, operator)),
            web.get("/allowed", only(read_allowed, operator)),
            web.get(f"/checks/{DIGEST}", only(read_checks, operator)),
            web.put("/competitions/{name}", only(keep_rulebook, operator)),
            web.get("/competitions/{name}/attempts", only(read_attempts, operator)),
            web.get("/runs", only(list_unfinished, operator)),
            web.put(RUN, only(admit, operator)),
            web.get(RUN, only(read_admission, operator)),
            web.put(f"{RUN}/plan", only(fix_plan, operator)),
            web.get(f"{RUN}/plan", only(read_plan, operator, runner)),
            web.get(f"{RUN}/progress", only(read_progress, operator, runner)),
            web.post(f"{RUN}/start", only(start, operator)),
            web.post(f"{RUN}/model", only(hear_of_model, operator, runner)),
            web.post(f"{RUN}/close", only(close, operator)),
            web.post(f"{RUN}/join", only(join, runner)),
            web.post(f"{RUN}/abort", only(abort, runner)),
            web.get(f"{TRY}/task", only(tries.read_task, runner)),
            web.get(f"{TRY}/code", only(tries.read_code, runner)),
            web.post(f"{TRY}/thought", only(tries.end_agent, runner)),
            web.post(f"{TRY}/claim", only(tries.claim, runner)),
            web.post(f"{TRY}/fault", only(tries.fault, runner)),
            web.put(f"{TRY}/handover", only(tries.hand_over, runner)),
            web.get(f"{TRY}/handover", only(tries.read_handover, runner)),
            web.put(f"{TRY}/result", only(tries.finish, runner)),
        ]
    )
    return app


async def health(_: web.Request) -> web.Response:
    return reply()


async def read_catalog(request: web.Request) -> web.Response:
    if catalog := request.app[STORE].library.catalog(request.query.get("scope", ""), request.match_info["digest"]):
        return reply(catalog)
    raise UnknownError


async def read_builds(request: web.Request) -> web.Response:
    await request.app[STORE].changes.wait(BUILDS, int(request.query["after"]))
    return reply(request.app[STORE].library.queue())


async def report_build(request: web.Request) -> web.Response:
    request.app[STORE].library.report_build(await body(request, BuildReport))
    return reply()


async def read_context(request: web.Request) -> web.StreamResponse:
    store, key = request.app[STORE], request.match_info["digest"]
    image = store.library.images([key])[key]
    if image.files:
        return await send_archive(request, [(name, text.encode()) for name, text in image.files.items()])
    return web.FileResponse(store.volume.blob(image.context or key))


async def read_bundle(request: web.Request) -> web.Response:
    if bundle := request.app[STORE].library.bundle(request.query["scope"], request.match_info["digest"]):
        return reply(bundle)
    raise UnknownError


async def read_images(request: web.Request) -> web.Response:
    found = request.app[STORE].library.images((await body(request, Digests)).digests)
    return reply(Images(images=list(found.values())))


async def order(request: web.Request) -> web.Response:
    request.app[STORE].library.order((await body(request, Images)).images)
    return reply()


async def build_again(request: web.Request) -> web.Response:
    request.app[STORE].library.order((await body(request, Images)).images, again=ImageState.BUILT)
    return reply()


async def read_history(request: web.Request) -> web.Response:
    return reply(request.app[STORE].lessons.of((await body(request, Digests)).digests))


async def replace_allowed(request: web.Request) -> web.Response:
    store = request.app[STORE]
    store.allowed.replace((await body(request, Rules)).rules)
    for uid in store.runs.unfinished():
        store.runs.follow_allow_list(uid)
    return reply()


async def read_allowed(request: web.Request) -> web.Response:
    frozen = datetime.fromisoformat(request.query["at"]) if request.query["at"] else None
    return reply(Rules(rules=request.app[STORE].allowed.at(frozen, hidden=True)))


async def read_checks(request: web.Request) -> web.Response:
    return reply(request.app[STORE].competitions.checks(request.match_info["digest"]))


async def keep_rulebook(request: web.Request) -> web.Response:
    return reply(request.app[STORE].competitions.keep(await body(request, Rulebook)))


async def read_attempts(request: web.Request) -> web.Response:
    return reply(request.app[STORE].competitions.attempts(request.match_info["name"], request.query["team"]))


async def list_unfinished(request: web.Request) -> web.Response:
    return reply(Uids(uids=request.app[STORE].runs.unfinished()))


async def admit(request: web.Request) -> web.Response:
    request.app[STORE].runs.admit(await body(request, Admission))
    return reply()


async def read_admission(request: web.Request) -> web.Response:
    return reply(request.app[STORE].runs.admission(request.match_info["uid"]))


async def fix_plan(request: web.Request) -> web.Response:
    request.app[STORE].runs.fix_plan(await body(request, Plan))
    return reply()


async def read_plan(request: web.Request) -> web.Response:
    return reply(request.app[STORE].runs.plan(request.match_info["uid"]))


async def read_progress(request: web.Request) -> web.Response:
    store, uid = request.app[STORE], request.match_info["uid"]
    await store.changes.wait(uid, int(request.query["after"]))
    return reply(store.runs.progress(uid))


async def start(request: web.Request) -> web.Response:
    request.app[STORE].runs.start(request.match_info["uid"])
    return reply()


async def hear_of_model(request: web.Request) -> web.Response:
    request.app[STORE].trials.hear(request.match_info["uid"], await body(request, ModelNews))
    return reply()


async def close(request: web.Request) -> web.Response:
    store, uid = request.app[STORE], request.match_info["uid"]
    store.runs.close(uid, await body(request, Outcome))
    progress = store.runs.progress(uid)
    if progress.counts.total:
        _, files = await store.snapshot(uid)
        await asyncio.to_thread(store.volume.write_job_files, uid, files)
    return reply(progress)


async def join(request: web.Request) -> web.Response:
    request.app[STORE].trials.join(request.match_info["uid"], request[CALLER].pod_uid, request.remote or "")
    return reply()


async def abort(request: web.Request) -> web.Response:
    outcome = Outcome(phase=Phase.FAILED, cause=await body(request, Cause))
    request.app[STORE].trials.require(request.match_info["uid"], request[CALLER].pod_uid)
    request.app[STORE].runs.close(request.match_info["uid"], outcome)
    return reply()
