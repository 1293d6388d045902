"""What people read of a run. Of one on hidden tasks, a team gets the total and the logs from before its first task."""

import asyncio
import json
from collections.abc import Iterator

from aiohttp import web

from proctor.api.ledger import TrialState
from proctor.api.names import TAIL_PORT
from proctor.api.record import Logs
from proctor.api.traffic import LINE_BYTES
from proctor.clients.http import ApiError
from proctor.formats import archive
from proctor.formats.trial import tail
from proctor.rules.secrecy import total_only
from proctor.rules.selection import did_you_mean
from proctor.store.errors import UnknownError
from proctor.store.identity import IDENTITIES
from proctor.store.routes.plumbing import STORE, reply, send_archive


async def read(request: web.Request) -> web.Response:
    uid, may_see_all = await _run(request)
    results = request.app[STORE].reports.results(uid)
    return reply(results if may_see_all else total_only(results))


async def read_record(request: web.Request) -> web.Response:
    return web.json_response(text=request.app[STORE].reports.record(await _open_run(request)).model_dump_json())


async def download(request: web.Request) -> web.StreamResponse:
    """The job directory as a tar stream. In mid-run it holds the trials that are done."""
    store, uid = request.app[STORE], await _open_run(request)
    results, top = await store.snapshot(uid)

    def entries() -> Iterator[archive.Entry]:
        for trial in results.trials:
            if trial.state is TrialState.DONE:
                yield from archive.walk(store.volume.job(uid) / trial.name, f"{trial.name}/")
        yield from top.items()

    return await send_archive(request, entries())


async def read_logs(request: web.Request) -> web.Response:
    store = request.app[STORE]
    if "task" in request.query:
        return reply(await _trial_logs(request, await _open_run(request)))
    uid, _ = await _run(request)
    builds = {
        f"{image.kind.lower()} build": store.library.build_log(image.key)
        for image in store.runs.admission(uid).own_images
    }
    texts = builds | {"model start": store.runs.row(uid)["model_log"]}
    return reply(Logs(texts={name: text for name, text in texts.items() if text}))


async def _trial_logs(request: web.Request, uid: str) -> Logs:
    """Each log from the offset that the caller has reached. A live trial's come from its runner."""
    store, wanted = request.app[STORE], request.query["task"]
    trials = store.runs.plan(uid).trials
    index = next((index for index, trial in enumerate(trials) if wanted in (trial.name, *trial.task.aliases)), None)
    if index is None:
        raise UnknownError(
            f'The run has no task "{wanted}".{did_you_mean(wanted, [t.task.short_name for t in trials])}'
        )
    offsets = {str(name): int(offset) for name, offset in json.loads(request.query.get("offsets", "{}")).items()}
    if (folder := store.volume.job(uid) / trials[index].name).is_dir():
        return Logs.model_validate(await asyncio.to_thread(tail, folder, offsets) | {"ended": True})
    if (run := store.runs.row(uid))["outcome"]:
        return Logs(texts={}, offsets=offsets, ended=True)
    try:
        async with asyncio.timeout(5):
            reader, writer = await asyncio.open_connection(run["runner_address"] or "", TAIL_PORT, limit=LINE_BYTES)
            writer.write(json.dumps({"index": index, "offsets": offsets}).encode() + b"\n")
            return Logs.model_validate_json(await reader.readline())
    except (OSError, ValueError):
        return Logs(texts={}, offsets=offsets)


async def _run(request: web.Request) -> tuple[str, bool]:
    """Its UID, and whether the caller may see all of it."""
    runs = request.app[STORE].runs
    uid = runs.find(request.match_info["namespace"], request.match_info["name"])
    return uid, not runs.admission(uid).hidden or await request.app[IDENTITIES].is_organizer(request)


async def _open_run(request: web.Request) -> str:
    uid, may_see_all = await _run(request)
    if not may_see_all:
        raise ApiError(403, "This run's tasks are hidden, so only organizers can read more than its total score.")
    return uid
