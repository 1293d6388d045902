"""What keeps a competition from being ready."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from proctor.api.allow_list import RegistryKind, Rule
from proctor.api.competition import FINAL, Check, Competition, CompetitionStatus, Rulebook
from proctor.api.dataset import Dataset, DatasetPhase, Visibility
from proctor.api.resource import Cause, Reason
from proctor.rules.status import condition
from proctor.rules.timeline import Timeline, problems, rounds


def is_checked(dataset: Dataset, checks: Sequence[Check], rules: Sequence[Rule], withdrawn: Sequence[str]) -> bool:
    """A check that could reach more than the stage allows proves nothing about the stage."""
    return {"oracle", "nop"} <= {
        check.agent
        for check in checks
        if check.dataset.model_copy(update={"packages": dataset.spec.packages}) == dataset.spec
        and set(check.failed) <= set(withdrawn)
        and set(check.allow_list) <= set(rules)
    }


def awaits_vetting(checks: Sequence[Check], rules: Sequence[Rule]) -> bool:
    """Until the oracle has run on hidden tasks, they have none of these packages, and a verifier could fail for it."""
    vetted = (RegistryKind.GO, RegistryKind.PACKAGIST)
    is_needed = any(rule.registry and rule.registry.kind in vetted for rule in rules)
    return is_needed and not any(check.agent == "oracle" for check in checks)


def competition_status(
    competition: Competition, book: Rulebook, datasets: Mapping[str, Dataset], flaws: Mapping[str, Cause], now: datetime
) -> CompetitionStatus:
    """`flaws` is what the store shows to be wrong with each stage's dataset."""
    stage = None
    if wrong := list(problems(book.spec)):
        cause = Cause(reason=Reason.INVALID_TIMELINE, message=" ".join([*dict.fromkeys(wrong), "Runs wait for a fix."]))
    else:
        line = Timeline(book.spec)
        stage = FINAL if line.is_final(now) else current.name if (current := line.stage_at(now)) else None
        faults = list(_dataset_problems(book, datasets, flaws))
        cause = Cause(
            reason=Reason.VALID, message="The timeline is sound, and each hidden dataset has passed its check."
        )
        if faults:
            cause = Cause(reason=faults[0].reason, message=" ".join(fault.message for fault in faults))
    ready = condition(competition, "Ready", cause.reason == Reason.VALID, cause, now)
    return CompetitionStatus(stage=stage, teams=len(book.teams), conditions=[ready])


def _dataset_problems(book: Rulebook, datasets: Mapping[str, Dataset], flaws: Mapping[str, Cause]) -> Iterator[Cause]:
    for name, terms, _, _ in rounds(book.spec):
        dataset = datasets.get(terms.dataset)
        if dataset is None or dataset.status.phase is not DatasetPhase.READY:
            state = "is not ready" if dataset else "does not exist"
            yield Cause(reason=Reason.DATASET_NOT_FOUND, message=f"{name}: the dataset {terms.dataset} {state}.")
        elif name == FINAL and dataset.spec.visibility is Visibility.PUBLIC:
            yield Cause(reason=Reason.AGAINST_RULES, message=f"{name}: the dataset {terms.dataset} is not hidden.")
        elif flaw := flaws.get(name):
            yield Cause(reason=flaw.reason, message=f"{name}: {flaw.message}")
