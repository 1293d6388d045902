"""From what the ledger says and which pods exist, to what must happen next."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from proctor.api import names
from proctor.api.ledger import Outcome, Progress
from proctor.api.pod import Pod
from proctor.api.resource import Cause, Reason
from proctor.api.run import Phase
from proctor.api.tasks import MODEL
from proctor.rules.blame import Fault, blame

# A runner that dies this often in one pod has a defect, and would go on dying.
RUNNER_RESTARTS = 8


@dataclass(frozen=True)
class Slot:
    """One pod that a trial needs."""

    index: int
    retry: int
    role: str

    def pod(self, run_uid: str) -> str:
        return names.task_pod(run_uid, self.index, self.retry, self.role)


@dataclass(frozen=True)
class Actions:
    create: Sequence[Slot] = ()
    delete: Sequence[Pod] = ()
    start_runner: bool = False
    remove_runner: Pod | None = None


def reconcile(
    run_uid: str, progress: Progress, pods: Collection[Pod], runner: Pod | None, *, may_go: bool = False
) -> Actions:
    """Safe on a stale view of the pods, and safe to repeat: the ledger alone says which pods are wanted.

    `may_go` is whether the queue lets a run that has not started wait for its GPUs.
    """
    slots = (Slot(trial.current.index, trial.current.retry, role) for trial in progress.open for role in trial.roles)
    wanted = {slot.pod(run_uid): slot for slot in slots}
    if progress.model.wanted and (progress.started or may_go):
        model = Slot(0, progress.model.retry, MODEL)
        wanted[model.pod(run_uid)] = model
    present = {pod.name for pod in pods}
    return Actions(
        create=[slot for name, slot in wanted.items() if name not in present],
        delete=[pod for pod in pods if pod.name not in wanted and not pod.deleting],
        start_runner=progress.started and runner is None,
        remove_runner=runner if runner and (runner.ended or isinstance(blame(runner), Fault)) else None,
    )


def ending(progress: Progress, runner: Pod | None, *, cancel: bool) -> Outcome | None:
    """How the run ends, if it is over."""
    counts = progress.counts
    if score := progress.score:
        return _outcome(Phase.SUCCEEDED, Reason.SCORED, f"Solved {score.solved} of {score.total} tasks.")
    if cancel:
        return _outcome(Phase.CANCELLED, Reason.CANCELLED, f"Cancelled after {counts.done} trials.")
    # The other trials finish first, so that no agent's work is thrown away.
    if progress.abandoned and not progress.open and progress.last_fault:
        message = f"The cluster kept failing {progress.abandoned} of the trials, so there is no score. Last fault: "
        return _outcome(Phase.FAILED, Reason.RETRIES_EXHAUSTED, message + describe(progress.last_fault))
    if runner and runner.restarts > RUNNER_RESTARTS:
        return _outcome(Phase.FAILED, Reason.RUNNER_FAILED, f"The runner died {runner.restarts} times.")
    return None


def describe(cause: Cause) -> str:
    return f"{cause.reason}: {cause.message}"


def _outcome(phase: Phase, reason: Reason, message: str) -> Outcome:
    return Outcome(phase=phase, cause=Cause(reason=reason, message=message))
