"""The whole store as one archive, taken while runs go on."""

import asyncio
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from aiohttp import web

from proctor.api.competition import FINAL, Act, Decision
from proctor.api.errors import ProctorError
from proctor.api.ledger import Outcome
from proctor.api.names import DOCTOR
from proctor.api.resource import Cause, Reason
from proctor.api.run import Phase
from proctor.formats import archive
from proctor.store.routes.plumbing import STORE, receive, reply, send_archive
from proctor.store.service import LEDGER, Store
from proctor.store.volume import flush, place

RESTORED = Cause(reason=Reason.RESTORED, message="The run was under way when the store was backed up.")


async def back_up(request: web.Request) -> web.StreamResponse:
    """Files are in place before the ledger counts them, so a copy of the ledger names only files that exist."""
    store = request.app[STORE]
    with store.volume.scratch() as folder, closing(sqlite3.connect(folder / LEDGER)) as copy:
        store.ledger.backup(copy)
        query = "SELECT run, trials.name FROM trials JOIN runs ON uid = run WHERE state = 'Done' AND NOT pruned"
        done = store.ledger.execute(query).fetchall()
        copy.close()
        # A patch that waits for its verifier is removed once it is graded, which may be before it is sent.
        shutil.copytree(store.volume.root / "handovers", folder / "handovers", copy_function=os.link)

        def entries() -> Iterator[archive.Entry]:
            yield LEDGER, folder / LEDGER
            yield from archive.walk(folder / "handovers", "handovers/")
            yield from archive.walk(store.volume.root / "blobs", "blobs/")
            for uid, trial in done:
                yield from archive.walk(store.volume.job(uid) / trial, f"jobs/{uid}/{trial}/")

        return await send_archive(request, entries())


async def restore(request: web.Request) -> web.Response:
    store = request.app[STORE]
    _require_no_runs(store)
    with store.volume.scratch() as folder:
        await receive(request, folder / "upload")
        await asyncio.to_thread(_lay_out, folder / "upload", folder / "store", store)
        _require_no_runs(store)
        for source in list((folder / "store").glob("*/*")):
            place(source, store.volume.root / source.relative_to(folder / "store"))
        with closing(sqlite3.connect(folder / "store" / LEDGER)) as saved:
            saved.backup(store.ledger)
    # A fresh start forgets all that was cached of the old ledger.
    asyncio.get_running_loop().call_later(0.2, os._exit, 0)
    return reply()


def _require_no_runs(store: Store) -> None:
    """But for the doctor's, with which an installation ends."""
    doctors = "SELECT run FROM trials WHERE task = ?1 AND runs.name LIKE ?1 || '-%'"
    if store.ledger.execute(f"SELECT 1 FROM runs WHERE uid NOT IN ({doctors})", (DOCTOR,)).fetchone():
        raise ProctorError("This store has runs of its own. Restore into a new installation.")


def _lay_out(upload: Path, folder: Path, current: Store) -> None:
    with upload.open("rb") as stream:
        archive.unpack(stream, folder)
    if not (folder / LEDGER).is_file():
        raise ProctorError("This is no backup of Proctor's: it has no ledger.")
    saved = Store(folder, current.settings)  # migrates an earlier format, and refuses a later one
    for uid in saved.runs.unfinished():
        saved.runs.close(uid, Outcome(phase=Phase.FAILED, cause=RESTORED))
        # It has no resource here to be resumed by, and a final run is made again only once it is refunded.
        if (entry := saved.runs.admission(uid).entry) and entry.stage == FINAL:
            refund = {"act": Act.REFUND, "competition": entry.competition, "subject": uid, "why": RESTORED.message}
            saved.competitions.record(Decision.model_validate(refund | {"time": datetime.now(UTC), "who": "restore"}))
    saved.ledger.close()
    shutil.rmtree(folder / "scratch")
    flush(folder)
