"""Sets two runs' records side by side."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from proctor.api.ledger import TrialState
from proctor.api.model import Json, Model, digest_of
from proctor.api.record import Record
from proctor.rules.score import paired_interval


class Comparison(Model):
    differences: list[str]
    """Read these before the figures."""
    tasks: int
    """Those that both runs have finished."""
    gained: list[str]
    lost: list[str]
    difference: float | None
    interval: tuple[float, float] | None


def compare(first: Record, second: Record) -> Comparison:
    before, after = _solved(first), _solved(second)
    shared = sorted(before.keys() & after.keys())
    gained, lost = ([task for task in shared if a[task] > b[task]] for a, b in ((after, before), (before, after)))
    facts = _facts(first), _facts(second)
    names = sorted(name for name in facts[0].keys() | facts[1].keys() if facts[0].get(name) != facts[1].get(name))
    return Comparison(
        differences=[f"{name}: {facts[0].get(name)} → {facts[1].get(name)}" for name in names],
        tasks=len(shared),
        gained=gained,
        lost=lost,
        difference=(len(gained) - len(lost)) / len(shared) if shared else None,
        interval=paired_interval(len(gained), len(lost), len(shared)) if shared else None,
    )


def _solved(record: Record) -> dict[str, bool]:
    """A task whose trials are not all over has no verdict yet."""
    trials = record.results.trials
    waiting = {trial.task for trial in trials if trial.state not in (TrialState.DONE, TrialState.SKIPPED)}
    solved = {trial.task for trial in trials if trial.reward == 1}
    return {trial.task: trial.task in solved for trial in trials if trial.task not in waiting}


def _facts(record: Record) -> Json:
    trials, known = record.results.trials, record.manifest
    facts: Json = {
        "models that answered": sorted({trial.model for trial in trials if trial.model}),
        "errors": sum(bool(trial.error) for trial in trials),
        "unfinished tasks": len({trial.task for trial in trials}) - len(_solved(record)),
    }
    if known:
        facts |= {"fingerprint": known.fingerprint, "allow-list": known.allow_list}
        facts |= {"agent's image": known.agent_image, "model's image": known.model_image}
        facts["verification"] = dict(Counter(task.verification.value for task in known.tasks))
        facts["dates of packages"] = digest_of(str(sorted(f"{task.date}" for task in known.tasks if task.date)))
        facts |= dict(_flat(known.settings | {"versions": known.versions.to_json()}, ""))
    return facts


def _flat(settings: Json, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        yield from _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
