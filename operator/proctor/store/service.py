"""The store's state: its volume, and the ledger's several faces."""

import asyncio
from pathlib import Path

from proctor.api.ledger import Results
from proctor.api.settings import Settings
from proctor.formats.job import job_files
from proctor.store import database
from proctor.store.allowed import Allowed
from proctor.store.changes import Changes
from proctor.store.competitions import Competitions
from proctor.store.errors import UnknownError
from proctor.store.history import Lessons
from proctor.store.library import Library
from proctor.store.reports import Reports
from proctor.store.runs import Runs
from proctor.store.trials import Trials
from proctor.store.volume import Volume

LEDGER = "ledger.sqlite"
# Finished trials wait their turn, or the threads that unpack them would starve every other request.
TRIALS_AT_ONCE = 2


class Store:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.settings, self.volume = settings, Volume(root)
        self.ledger = ledger = database.connect(root / LEDGER)
        self.changes = Changes()
        self.intake = asyncio.Semaphore(TRIALS_AT_ONCE)
        self.library = Library(ledger, self.changes)
        self.lessons = Lessons(ledger, settings.namespaces.home)
        self.allowed = Allowed(ledger)
        self.runs = Runs(ledger, self.changes, self.allowed)
        self.trials = Trials(ledger, self.runs)
        self.reports = Reports(ledger, self.runs)
        self.competitions = Competitions(ledger, self.changes, self.runs)

    async def snapshot(self, uid: str) -> tuple[Results, dict[str, bytes]]:
        """A run's results, and the top files of a job directory that agree with them."""
        if self.runs.row(uid)["pruned"]:
            raise UnknownError("This run's files were past the installation's retention. Its results are kept.")
        plan, results, events = self.runs.plan(uid), self.reports.results(uid), self.reports.events(uid)
        return results, await asyncio.to_thread(job_files, plan, results, events, self.volume.job(uid))
