"""Takes one run from admission to its end. It keeps nothing that the ledger and the cluster do not."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

import aiohttp

from proctor.api.ledger import Happening, ModelNews, Outcome, Progress
from proctor.api.plan import Admission
from proctor.api.pod import Pod
from proctor.api.resource import Cause, Reason
from proctor.api.run import FINAL_PHASES, EvaluationRun, Phase, RunStatus
from proctor.api.settings import Settings
from proctor.api.tasks import MODEL
from proctor.clients.http import ApiError
from proctor.controllers import status
from proctor.controllers.admission import BEHIND, Undecided, copy_key, decide
from proctor.controllers.children import Children
from proctor.controllers.preparation import prepare
from proctor.controllers.sweep import release
from proctor.controllers.world import Alarm, World, repeat
from proctor.rules.queue import Place, Ticket, share_of
from proctor.rules.reconcile import describe, ending, reconcile
from proctor.rules.status import activity, run_status, waiting

# A run's counts are written at most this often, and less often among many runs. A change of phase is written at once.
STATUS_SECONDS, WRITES_A_SECOND = 1, 10


class Driver:
    def __init__(self, world: World, body: Mapping[str, Any]) -> None:
        self._world, self._body = world, body  # kopf keeps `body` current
        self._uid: str = body["metadata"]["uid"]
        self._alarm = Alarm()
        self._status = RunStatus.model_validate(body.get("status", {}))
        self._written = 0.0
        self._admission: Admission | None = None
        self._is_planned = False
        self._children: Children | None = None
        self._progress: Progress | None = None

    async def run(self) -> None:
        """Never returns: kopf cancels it once the status is final."""
        self._world.runs[self._uid] = self._alarm
        try:
            async with asyncio.TaskGroup() as self._group:
                await repeat(self._step, self._alarm, pause=0.02)
        finally:
            del self._world.runs[self._uid]
            self._world.queue.leave(self._uid)

    async def _step(self) -> None:
        if self._status.phase in FINAL_PHASES:
            return
        # The status comes from memory, since the watch's copy may lag behind this driver's own writes.
        run = EvaluationRun.model_validate({**self._body, "status": self._status})
        if self._admission is None and not await self._admit(run):
            return
        try:
            await self._advance(run)
        except (ApiError, aiohttp.ClientError, ExceptionGroup) as error:
            blocked = Cause(
                reason=Reason.WAITING, message=f"Trying again after: {getattr(error, 'exceptions', [error])[0]}"
            )
            await self._report(run, self._status.phase or Phase.PREPARING, blocked)
            raise

    async def _admit(self, run: EvaluationRun) -> bool:
        world = self._world
        verdict = await world.store.admission(self._uid) or await decide(world, run)
        if isinstance(verdict, Undecided):
            self._alarm.set_in(0.1 if verdict is BEHIND else 5)
            if verdict is not BEHIND or run.spec.cancel:
                await self._report(run, Phase.CANCELLED if run.spec.cancel else Phase.QUEUED, verdict)
        elif isinstance(verdict, Cause):
            await self._report(run, Phase.REJECTED, verdict)
        else:
            self._progress = await world.store.progress(self._uid)
            if verdict.own_images and not (self._progress.counts.total or self._progress.outcome):
                await world.store.order(verdict.own_images)
            self._admission = verdict
            self._group.create_task(repeat(self._follow))
        return self._admission is not None

    async def _follow(self) -> None:
        assert self._progress
        self._progress = await self._world.store.progress(self._uid, after=self._progress.version)
        self._alarm.set()

    async def _advance(self, run: EvaluationRun) -> None:
        progress, admission = self._progress, self._admission
        assert progress and admission
        runner = next(iter(self._world.runner_pods.of(self._uid)), None)
        if outcome := progress.outcome or ending(progress, runner, cancel=run.spec.cancel):
            await self._finish(run, outcome)
        elif not self._is_planned:
            await self._prepare(run, admission)
        elif progress.counts.total:
            await self._drive(run, admission, progress, runner)

    async def _prepare(self, run: EvaluationRun, admission: Admission) -> None:
        async with self._world.planning:
            obstacle = await copy_key(self._world, admission) or await prepare(self._world, admission)
        if obstacle is None:
            self._is_planned = True
            self._alarm.set()
        elif obstacle.reason == Reason.BUILDING:
            self._world.queue.leave(self._uid)
            await self._report(run, Phase.PREPARING, obstacle)
            self._alarm.set_in(STATUS_SECONDS)
        else:
            await self._finish(run, Outcome(phase=Phase.FAILED, cause=obstacle))

    async def _drive(self, run: EvaluationRun, admission: Admission, progress: Progress, runner: Pod | None) -> None:
        world, pods = self._world, self._world.task_pods.of(self._uid)
        models = [pod for pod in pods if pod.role == MODEL]
        holding = any(pod.scheduled and not pod.ended for pod in models)
        if holding != progress.model.holding:
            kind = Happening.GPUS_HELD if holding else Happening.GPUS_RELEASED
            await world.store.tell(self._uid, ModelNews(retry=progress.model.retry, kind=kind))
        placed = any(pod.scheduled and not pod.deleting for pod in models)
        place = world.queue.place(_ticket(admission, world.settings, started=progress.started or placed))
        may_go = placed or (place is not None and place.may_go)
        if not progress.started and (placed or (may_go and not progress.model.wanted)):
            await self._guarded_children(progress)
            await world.store.start(self._uid)
        elif not progress.started and place is None:
            self._alarm.set_in(STATUS_SECONDS)
        else:
            if progress.started or may_go or pods or runner:
                children = await self._guarded_children(progress)
                if await children.apply(reconcile(self._uid, progress, pods, runner, may_go=may_go)):
                    self._alarm.set_in(STATUS_SECONDS)
            if place:
                await self._report(run, Phase.QUEUED, waiting(place, models), place=place)
            else:
                await self._report(run, Phase.RUNNING, activity(progress, pods + world.runner_pods.of(self._uid)))

    async def _guarded_children(self, progress: Progress) -> Children:
        """A plan is large, so a run that only waits in the queue leaves it in the store."""
        if self._children is None:
            plan = await self._world.store.plan(self._uid)
            assert plan
            self._children = Children(self._world, plan)
        await self._children.guard(progress.allow_list)
        return self._children

    async def _finish(self, run: EvaluationRun, outcome: Outcome) -> None:
        closed = self._progress = await self._world.store.close(self._uid, outcome)
        assert closed.outcome
        await release(self._world, self._uid)
        await self._report(run, closed.outcome.phase, closed.outcome.cause, closed)
        self._world.queue.leave(self._uid)
        self._world.competitions.set()

    async def _report(
        self,
        run: EvaluationRun,
        phase: Phase,
        cause: Cause,
        progress: Progress | None = None,
        place: Place | None = None,
    ) -> None:
        progress, kube, old = progress or self._progress, self._world.kube, self._status
        new = run_status(run, phase, cause, status.now(), self._admission, progress, place.number if place else None)
        if new == old:
            return
        pause = max(STATUS_SECONDS, len(self._world.runs) / WRITES_A_SECOND)
        if phase is old.phase and time.monotonic() < self._written + pause:
            self._alarm.set_in(STATUS_SECONDS)
            return
        await status.write(kube, run, new)
        self._status, self._written = new, time.monotonic()
        # An Event says only what the status may say.
        if phase is not old.phase:
            told = Cause(reason=new.conditions[-1].reason, message=new.conditions[-1].message)
            await status.announce(kube, run, told, warning=phase in (Phase.FAILED, Phase.REJECTED))
        if (
            progress
            and progress.last_fault
            and new.trials
            and new.trials.retries > (old.trials.retries if old.trials else 0)
        ):
            retried = Cause(reason=Reason.RETRIED, message=describe(progress.last_fault))
            await status.announce(kube, run, retried, warning=True)


def _ticket(run: Admission, settings: Settings, *, started: bool) -> Ticket:
    team, final = (run.entry.team, bool(run.spec.team)) if run.entry else (run.namespace, False)
    gpus = run.serving.gpus if run.serving else 0
    return Ticket(run.uid, team, run.created, run.window, gpus, final, started, share_of(run.namespace, settings))
