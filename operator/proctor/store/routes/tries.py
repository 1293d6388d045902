"""What a runner reads and reports for one try of a trial."""

import asyncio
from pathlib import Path

from aiohttp import web

from proctor.api.allow_list import Turn
from proctor.api.ledger import Roles, TrialRecord, Try
from proctor.api.resource import Cause
from proctor.api.tasks import HARNESS
from proctor.formats import archive
from proctor.formats.trial import Findings, read_findings
from proctor.store.identity import CALLER
from proctor.store.routes.plumbing import STORE, body, receive, reply, send_archive
from proctor.store.service import Store
from proctor.store.volume import flush, place


async def read_task(request: web.Request) -> web.FileResponse:
    store, uid, current = _current(request)
    return web.FileResponse(store.volume.blob(store.runs.plan(uid).trials[current.index].task.files))


async def read_code(request: web.Request) -> web.FileResponse:
    store, uid, _ = _current(request)
    return web.FileResponse(store.volume.blob(str(store.runs.admission(uid).code)))


async def claim(request: web.Request) -> web.Response:
    wanted = await body(request, Roles)
    store, uid, current = _current(request)
    store.trials.claim(uid, current, wanted.roles)
    return reply()


async def end_agent(request: web.Request) -> web.Response:
    store, uid, current = _current(request)
    store.trials.end_agent(uid, current)
    return reply()


async def fault(request: web.Request) -> web.Response:
    cause = await body(request, Cause)
    store, uid, current = _current(request)
    store.trials.fault(uid, current, cause)
    return reply()


async def hand_over(request: web.Request) -> web.Response:
    with request.app[STORE].volume.scratch() as folder:
        await receive(request, folder / "upload")
        await asyncio.to_thread(flush, folder / "upload")
        store, uid, current = _current(request)
        place(folder / "upload", store.volume.handover(uid, current.index))
        store.trials.hand_over(uid, current)
    return reply()


async def read_handover(request: web.Request) -> web.StreamResponse:
    store, uid, current = _current(request)
    plan = store.runs.plan(uid)
    if not plan.admission.spec.patches:
        return web.FileResponse(store.volume.handover(uid, current.index))
    if patch := plan.trials[current.index].patch:
        return web.FileResponse(store.volume.blob(patch))
    return await send_archive(request, [])


async def finish(request: web.Request) -> web.Response:
    """The folder is in place before the ledger counts the trial, and nothing awaits between the check and the count."""
    with request.app[STORE].volume.scratch() as folder:
        await receive(request, folder / "upload")
        store, uid, current = _current(request)
        plan = store.runs.plan(uid)
        trial = plan.trials[current.index]
        images = {
            role: each.image.reference.partition("@")[2] for role, each in trial.sandboxes.items() if role != HARNESS
        }
        retries, gold = store.reports.faults(uid, current.index), store.lessons.gold(trial.task.digest)
        record = TrialRecord(verification=trial.verification, images=images, view=trial.view, retries=retries)
        async with store.intake:
            found = await asyncio.to_thread(_lay_out, folder / "upload", folder / "trial", record, gold)
        _current(request)
        place(folder / "trial", store.volume.job(uid) / trial.name)
        store.lessons.learn(plan.admission, trial.task.digest, found.verdict, found.changed_lines, found.packages)
        store.trials.finish(uid, current, found.verdict, found.refused)
    store.volume.handover(uid, current.index).unlink(missing_ok=True)
    return reply()


def _lay_out(upload: Path, folder: Path, record: TrialRecord, gold: list[str]) -> Findings:
    with upload.open("rb") as stream:
        archive.unpack(stream, folder)
    (folder / "proctor.json").write_text(record.model_dump_json(indent=4))
    flush(folder)
    return read_findings(folder, gold)


def _current(request: web.Request) -> tuple[Store, str, Try]:
    """The try that the path names, if it is still the one that counts."""
    store, found = request.app[STORE], request.match_info
    current = Try(index=int(found["index"]), retry=int(found["retry"]), turn=Turn(found["turn"]))
    store.trials.require(found["uid"], request[CALLER].pod_uid, current)
    return store, found["uid"], current
