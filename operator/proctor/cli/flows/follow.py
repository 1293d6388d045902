"""Follows a run, and shows its results."""

import re
import secrets
import time

from proctor.api import names
from proctor.api.errors import ProctorError
from proctor.api.ledger import Results, TrialState, TrialSummary
from proctor.api.model import Json
from proctor.api.run import FINAL_PHASES, Phase, RunSpec, RunStatus, Score
from proctor.cli.terminal import out, plain, progress_bar, say, table
from proctor.clients.proctor import Proctor

# Results are read whole, so those of a long run are read less often.
TRIALS_A_SECOND = 300


async def start(proctor: Proctor, prefix: str, spec: RunSpec) -> str:
    """Returns the run's name."""
    return (await proctor.create_run(manifest(prefix, spec))).metadata.name


def manifest(prefix: str, spec: RunSpec) -> Json:
    name = f"{re.sub('[^a-z0-9]+', '-', prefix.lower())[:50].strip('-') or 'run'}-{secrets.token_hex(3)}"
    return names.resource("EvaluationRun", {"name": name}, spec.written())


async def follow(proctor: Proctor, name: str) -> Results:
    """Returns when the run is over, whatever its outcome. Its resource may be gone by then."""
    seen, told = RunStatus(), set[str]()
    uid, due = name, 0.0
    with progress_bar() as bar:
        trials = bar.add_task(name, total=None)
        async for run in proctor.versions(name):
            if uid not in (name, run.metadata.uid):  # another has taken its name
                break
            uid, status = run.metadata.uid, run.status
            if status.phase is Phase.REJECTED:
                raise ProctorError(f"The run {name} was rejected: {status.message}")
            if status.phase in FINAL_PHASES:
                break
            if status.message != seen.message:
                say(f"{name}: {status.message}")
            if status.progress != seen.progress and not status.trials and status.progress:
                say(f"{name}: {status.progress}")
            if status.trials:
                bar.update(trials, completed=status.trials.done, total=status.trials.total)
            if status.trials and status.trials != seen.trials and time.monotonic() > due:
                due = time.monotonic() + status.trials.total / TRIALS_A_SECOND
                for trial in (await proctor.results(uid)).trials:
                    if trial.state is TrialState.DONE and trial.name not in told:
                        told.add(trial.name)
                        say(f"  {trial.task}: {reward(trial)} {trial.error or ''}".rstrip())
            seen = status
    return await proctor.results(uid)


def reward(trial: TrialSummary) -> str:
    return "-" if trial.reward is None else f"{trial.reward:g}"


def show(results: Results, *, as_json: bool) -> None:
    if as_json:
        print(results.model_dump_json(indent=2))
    elif results.trials:
        rows = ((trial.task, reward(trial), trial.retries, trial.error or "") for trial in results.trials)
        table(("TASK", "REWARD", "RETRIES", "ERROR"), rows)
    require_score(results)
    if results.score and not as_json:
        out.print()
        groups = [groups for groups in (results.by_language, results.by_subset) if len(groups) > 1]
        for name, score in (pair for group in groups for pair in group.items()):
            out.print(plain(f"{name}: {spelled(score)}"))
        if gpu := results.gpu:
            out.print(f"GPU-seconds: {gpu.held_seconds:.0f} held, {gpu.idle_seconds:.0f} idle")
        out.print(spelled(results.score))


def spelled(score: Score) -> str:
    return f"{score.label} = {score.solved}/{score.total} = {score.solved / score.total:.3f}"


def require_score(results: Results) -> None:
    if results.score is None:
        why = results.outcome.cause.message if results.outcome else "It is not over."
        raise ProctorError(f"The run {results.name} has no score. {why}")
