"""One try, from the wait for its pods to its entry in the ledger."""

import asyncio
import contextlib
import logging
import shutil
import tempfile
from collections.abc import Coroutine, Mapping
from pathlib import Path
from typing import Any

from proctor.api.allow_list import Turn
from proctor.api.harness import LOGS, SUBMISSION
from proctor.api.ledger import Try
from proctor.api.model import Json
from proctor.api.tasks import AGENT, HARNESS
from proctor.clients.http import ApiError
from proctor.formats import archive
from proctor.formats import trial as trial_folder
from proctor.formats.job import trial_config
from proctor.rules.blame import Casualty, Fault
from proctor.runner import trials
from proctor.runner.harness import Harness
from proctor.runner.lease import CURRENT, Lease
from proctor.runner.pods import FaultError, HopelessError
from proctor.runner.shared import Shared
from proctor.runner.traffic import Journal

log = logging.getLogger(__name__)

OVERTIME = Casualty(reason="TrialTimeoutError", message="The trial outlasted all of its timeouts together.")


class Work:
    def __init__(self, shared: Shared, current: Try) -> None:
        self._run, self._current, self._store = shared.plan.admission, current, shared.store
        self._lease = Lease(shared, current)
        self._harness: Harness | None = None
        self._config = trial_config(shared.plan, current.index)
        assert self._config.task.path
        self._task_folder = self._config.task.path.parent
        self._folder = self._config.trials_dir / self._config.trial_name

    async def run(self) -> None:
        CURRENT.set(self._lease)
        try:
            await self._report()
        except ApiError as error:
            if error.status != 409:  # else the ledger has moved on, and this try is of no account
                raise
        finally:
            self._lease.release()
            if self._harness:
                await self._harness.end()
            for folder in (self._task_folder, self._folder):
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def tail(self, offsets: Mapping[str, int]) -> Json:
        """For a person who follows the trial. The agent's logs are still in its pods."""
        with tempfile.TemporaryDirectory() as folder:
            for sandbox in filter(None, map(self._lease.held.get, (AGENT, HARNESS))):
                with contextlib.suppress(Exception):
                    await sandbox.download_folder(LOGS, Path(folder, "agent"), ["*.json", "*/*/*"])
            live = await asyncio.to_thread(trial_folder.tail, Path(folder), offsets)
        own = await asyncio.to_thread(trial_folder.tail, self._folder, live["offsets"])
        return own | {"texts": own["texts"] | live["texts"]}

    async def _report(self) -> None:
        uid = self._run.uid
        try:
            await self._store_folder(await self._perform())
        except FaultError as error:
            await self._store.fault(uid, self._current, error.fault)
        except HopelessError as error:
            await self._store.abort(uid, error.cause)
        except ApiError:
            raise
        except Exception as error:
            # An error's text can quote a task, and a pod's log is read more widely than a run's results.
            log.error(
                "Trial %d could not be run: %s",
                self._current.index,
                type(error).__name__,
                exc_info=not self._run.hidden,
            )
            await self._store.fault(uid, self._current, Fault(reason="RunnerError", message=repr(error)[:500]))

    async def _perform(self) -> str:
        """Returns what the trial's folder now is: a `result`, or a `handover` to its verifier."""
        lease = self._lease
        await self._load("task", self._task_folder)
        if self._current.turn is Turn.VERIFIER:
            await self._load("handover", self._folder)
            lease.journal = Journal(trial_folder.read_traffic(self._folder))
        # Before the trial starts, so that no timeout of the task's counts the wait.
        (await self._unless_void(self._get_ready(), None)).result()
        trial = await asyncio.to_thread(trials.create, self._config, self._current.turn, self._harness)
        # Harbor has recorded whatever it raises, and the agent's files can make it raise.
        if (await self._unless_void(trial.run(), lease.trial.seconds)).cancelled():
            lease.casualty = lease.casualty or OVERTIME
        if lease.casualty:
            trial_folder.name_cause(trial.result, lease.casualty)
        trial_folder.add_usage(trial.result, lease.journal.usage)
        (self._folder / trial_folder.TRAFFIC).write_text(lease.journal.traffic().model_dump_json(indent=2))
        if trial.awaits_verifier:
            trial_folder.save(self._folder, trial.result)
            return "handover"
        trial_folder.settle(self._folder, trial.result, trial.task.config)
        return "result"

    async def _get_ready(self) -> None:
        lease = self._lease
        for role in reversed(lease.first_roles):
            sandbox = await lease.open(role)
            if role == HARNESS:
                self._harness = Harness(sandbox, self._run.agent.env, submitted=bool(self._run.code))
        if self._harness:  # they take seconds, in which no seat beside a GPU should be held
            await self._harness.await_imports(lease.trial.sandboxes[HARNESS].start_seconds)
        await lease.begin()
        if self._harness and self._run.code:
            with tempfile.NamedTemporaryFile() as file:
                await self._store.download(self._run.uid, self._current, "code", Path(file.name))
                await self._harness.sandbox.upload_archive(file, SUBMISSION)

    async def _unless_void[Result](
        self, work: Coroutine[Any, Any, Result], seconds: float | None
    ) -> asyncio.Task[Result]:
        lease, running = self._lease, asyncio.create_task(work)
        try:
            await asyncio.wait((running, lease.void), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not running.done():
                lease.release()
                running.cancel()
            await asyncio.gather(running, return_exceptions=True)
        if lease.void.done():
            raise lease.void.result()
        return running

    async def _load(self, what: str, target: Path) -> None:
        with tempfile.NamedTemporaryFile() as file:
            await self._store.download(self._run.uid, self._current, what, Path(file.name))
            await asyncio.to_thread(archive.unpack, file, target)

    async def _store_folder(self, what: str) -> None:
        with tempfile.NamedTemporaryFile() as file:
            await asyncio.to_thread(archive.pack, archive.walk(self._folder), file)
            file.flush()
            await self._store.upload(self._run.uid, self._current, what, Path(file.name))
