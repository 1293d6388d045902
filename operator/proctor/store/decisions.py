"""Checks what a person asks for against the ledger, and puts it on record."""

from datetime import UTC, datetime

from proctor.api.competition import FINAL, Act, Decision, Request, Rulebook, Standing, Terms
from proctor.api.errors import ProctorError
from proctor.api.run import TaskFilter
from proctor.rules.competition import counts, daily_limit, days_count
from proctor.rules.selection import did_you_mean, listed
from proctor.rules.timeline import Timeline, rounds
from proctor.store.service import Store

OF_RUNS = (Act.BASELINE, Act.CHOOSE, Act.REFUND, Act.RESUME)


def decide(store: Store, request: Request, who: str) -> Decision:
    now, subject, name, stage = datetime.now(UTC), request.subject, request.competition, request.stage
    if request.act in OF_RUNS:
        subject = store.runs.find(request.namespace, request.subject)
        entry = store.runs.admission(subject).entry
        if request.act is not Act.BASELINE:
            name = entry.competition if entry else ""
        if not name and request.act is not Act.RESUME:
            raise ProctorError(f"The run {request.subject} is in no competition.")
    match request.act:
        case Act.RESUME:
            _refuse_second_final(store, subject)
            _refuse_extra_attempt(store, subject)
            store.runs.resume(subject)
        case Act.CHOOSE:
            _check_choice(store, store.competitions.sound_book(name), subject, now)
        case Act.BASELINE:
            _check_baseline(store, store.competitions.sound_book(name), subject, request)
        case Act.DISQUALIFY if subject not in (teams := store.competitions.sound_book(name).teams):
            raise ProctorError(f"{subject} is not a team of {name}.{did_you_mean(subject, teams)}")
        case Act.WITHDRAW:
            book, subject = store.competitions.sound_book(name), store.library.task_named(subject)
            stage = _stage_of_task(store, book, subject, request)
    decision = Decision.model_validate(
        dict(request) | {"subject": subject, "competition": name, "stage": stage, "time": now, "who": who}
    )
    store.competitions.record(decision)
    return decision


def _refuse_second_final(store: Store, uid: str) -> None:
    entry = store.runs.admission(uid).entry
    if entry and entry.stage == FINAL:
        own = store.competitions.attempts(entry.competition, entry.team).attempts
        if later := [each.run for each in own if each.entry.stage == FINAL and each.entry.number > entry.number]:
            raise ProctorError(f"{later[-1]} has taken this run's place in final scoring.")


def _refuse_extra_attempt(store: Store, uid: str) -> None:
    """A failed run gave its attempt back, and the team may have used that since."""
    if (entry := store.runs.admission(uid).entry) and store.runs.can_resume(uid):
        book = store.competitions.sound_book(entry.competition)
        limit = next((daily_limit(book, stage) for stage in book.spec.stages if stage.name == entry.stage), None)
        used, _ = days_count(store.competitions.attempts(entry.competition), entry.team, entry.stage, entry.day)
        if limit and used >= limit:
            raise ProctorError(f"{entry.team} has used all {limit} attempts of {entry.day}. First refund one.")


def _stage_of_task(store: Store, book: Rulebook, task: str, request: Request) -> str:
    stages = [request.stage] if request.stage else store.competitions.stages_with(book.name, task)
    if len(stages) != 1:
        raise ProctorError(f"{task} has been run in {' and '.join(stages) or 'no stage'}. Name one with --stage.")
    _terms(book, stages[0])
    own = (each for each in store.competitions.attempts(book.name).attempts if each.entry.stage == stages[0])
    without = [each.run for each in own if task in each.entry.withdrawn and each.standing is not Standing.RETURNED]
    if request.undo and without:
        raise ProctorError(f"Teams would be ranked on different tasks, as these went without it: {listed(without)}.")
    return stages[0]


def _terms(book: Rulebook, stage: str) -> Terms:
    if terms := next((terms for name, terms, _, _ in rounds(book.spec) if name == stage), None):
        return terms
    raise ProctorError(f'{book.name} has no stage "{stage}".')


def _check_choice(store: Store, book: Rulebook, uid: str, now: datetime) -> None:
    if Timeline(book.spec).is_final(now):
        raise ProctorError("Final scoring has started, so the choice is made.")
    (attempt,) = (each for each in store.competitions.attempts(book.name).attempts if each.uid == uid)
    if not (attempt.submission and counts(attempt)):
        raise ProctorError("Choose a run of a Stage II submission that has a score.")


def _check_baseline(store: Store, book: Rulebook, uid: str, request: Request) -> None:
    terms, spec = _terms(book, request.stage), store.runs.admission(uid).spec
    same = spec.tasks.model_copy(update={"languages": sorted(map(str.lower, spec.tasks.languages))}) == TaskFilter(
        languages=sorted(map(str.lower, terms.languages))
    )
    if spec.dataset != terms.dataset or not same or spec.repeats > 1 or not store.runs.row(uid)["score"]:
        languages = f" in {', '.join(terms.languages)}" if terms.languages else ""
        raise ProctorError(f"A baseline needs a pass@1 over exactly the tasks of {terms.dataset}{languages}.")
