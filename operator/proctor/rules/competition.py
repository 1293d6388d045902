"""The rule book: who may enter, when and how often, and what goes to final scoring."""

from collections import Counter
from datetime import date, datetime

from proctor.api.competition import FINAL, Attempt, Attempts, Entry, Rulebook, Stage, Standing, Terms
from proctor.api.ledger import Outcome
from proctor.api.resource import Cause, Reason
from proctor.api.run import AgentName, Phase, RunSpec
from proctor.rules.timeline import Timeline

HIDDEN_ATTEMPTS = 3
# What a stage fixes.
FIXED = {"tasks", "concurrency", "timeout_multipliers", "attempts_per_task", "verified_attempts", "team"}
# Ways for a run to end that are its team's doing.
OWN_DOING = {Reason.CANCELLED, Reason.SUBMISSION_BUILD_FAILED, Reason.MODEL_FAILED, Reason.INVALID_AGENT}


def enter(book: Rulebook, past: Attempts, team: str, spec: RunSpec, created: datetime) -> tuple[Entry, Terms] | Cause:
    """Decide a run by the moment it was created, however late it is looked at."""
    line = Timeline(book.spec)
    if team not in book.teams:
        return Cause(reason=Reason.NOT_A_TEAM, message=f"{team} is not a team of {book.name}. Ask an organizer.")
    if team in past.disqualified:
        return Cause(reason=Reason.NOT_A_TEAM, message=f"{team} is disqualified from {book.name}.")
    stage = line.stage_at(created)
    if stage is None:
        return Cause(reason=Reason.STAGE_CLOSED, message=f"No stage is open. {_next_opening(line, created)}")
    if breach := _breach(spec, stage, public=stage.dataset in book.public):
        return Cause(reason=Reason.AGAINST_RULES, message=breach)
    if limit := daily_limit(book, stage):
        day = line.day_of(created)
        used, failed = days_count(past, team, stage.name, day)
        more = f"More at {line.spell(line.end_of(day))}."
        if line.end_of(day) >= line.at(stage.closes):
            more = f"{stage.name} has no further day. {_next_opening(line, created)}"
        if used >= limit:
            return Cause(reason=Reason.DAILY_LIMIT, message=f"All {limit} attempts of {day} are used. {more}")
        if failed >= stage.failures_per_day:
            message = f"{stage.failures_per_day} runs of {day} ended before their first task. {more}"
            return Cause(reason=Reason.DAILY_LIMIT, message=message)
    return _entry(book, past, team, stage.name, stage, stage.opens, created), stage


def enter_final(book: Rulebook, past: Attempts, spec: RunSpec, created: datetime) -> tuple[Entry, Terms] | Cause:
    final = book.spec.final
    if not (final and Timeline(book.spec).is_final(created)):
        return Cause(reason=Reason.STAGE_CLOSED, message="Final scoring has not started.")
    if not (spec.team and spec.submission) or finalists(book, past).get(spec.team) != spec.submission:
        message = "Final scoring takes each team's chosen submission, once. For a baseline, run on the dataset."
        return Cause(reason=Reason.AGAINST_RULES, message=message)
    return _entry(book, past, spec.team, FINAL, final, final.starts, created), final


def finalists(book: Rulebook, past: Attempts) -> dict[str, str]:
    """The submission of each team that is still to be scored, and has no run under way that could change it."""
    order = [stage.name for stage in Timeline(book.spec).stages]
    found = {}
    for team in set(book.teams) - set(past.disqualified):
        own = [each for each in past.attempts if each.entry.team == team]
        if any(not each.over or (each.entry.stage == FINAL and each.uid not in past.refunded) for each in own):
            continue
        scored = [each for each in own if each.submission and counts(each) and each.entry.stage in order]
        scored.sort(key=lambda each: (each.uid != past.chosen.get(team), -order.index(each.entry.stage), merit(each)))
        if scored:
            found[team] = str(scored[0].submission)
    return found


def standing(outcome: Outcome | None, *, served: bool, refunded: bool) -> Standing:
    """`served` is whether the run got as far as a task."""
    if refunded:
        return Standing.RETURNED
    if outcome is None:
        return Standing.SPENT if served else Standing.RESERVED
    if outcome.phase is Phase.SUCCEEDED or outcome.cause.reason == Reason.DELETED:
        return Standing.SPENT
    if outcome.cause.reason in OWN_DOING:
        return Standing.SPENT if served else Standing.UNUSED
    return Standing.RETURNED


def counts(attempt: Attempt) -> bool:
    """An attempt that was given back has no score that counts, or it would be one more than the limit."""
    return bool(attempt.total) and attempt.standing is Standing.SPENT


def merit(attempt: Attempt) -> tuple[float, datetime, int]:
    """The best sorts first. A tie goes to the earlier submission."""
    return -(attempt.solved or 0) / (attempt.total or 1), attempt.created, attempt.entry.number


def days_count(past: Attempts, team: str, stage: str, day: date) -> tuple[int, int]:
    """The attempts that a team has used, and its runs that ended before their first task."""
    own = (each for each in past.attempts if (each.entry.team, each.entry.stage, each.entry.day) == (team, stage, day))
    found = Counter(each.standing for each in own)
    return found[Standing.RESERVED] + found[Standing.SPENT], found[Standing.UNUSED]


def daily_limit(book: Rulebook, stage: Stage) -> int | None:
    return stage.attempts_per_day or (None if stage.dataset in book.public else HIDDEN_ATTEMPTS)


def frozen_at(book: Rulebook, terms: Terms, opens: str) -> datetime | None:
    return max(Timeline(book.spec).at(opens), book.created) if terms.freeze_allow_list else None


def _breach(spec: RunSpec, stage: Stage, *, public: bool) -> str | None:
    model = spec.model
    if fixed := [
        RunSpec.model_fields[name].alias
        for name in spec.model_dump(include=FIXED, exclude_defaults=True, by_alias=False)
    ]:
        return f"{stage.name} fixes {fixed[0]}. Leave it out."
    if model and model.serve and model.serve.gpus:
        return f"{stage.name} fixes model.serve.gpus. Leave it out."
    if spec.agent and spec.agent.name is AgentName.ORACLE:
        return "The oracle applies the tasks' own solutions, so it cannot compete."
    uses_provider = model is not None and model.serve is None
    if uses_provider and not (public if stage.provider_models is None else stage.provider_models):
        return f"{stage.name} allows no model outside the cluster. Use `proctor submit`."
    if not public and not (spec.submission or uses_provider):
        return f"{stage.name} takes only a Stage II submission, with its own model."
    return None


def _next_opening(line: Timeline, moment: datetime) -> str:
    stage = line.next_stage(moment)
    return f"{stage.name} opens at {line.spell(line.at(stage.opens))}." if stage else "No other stage is to come."


def _entry(book: Rulebook, past: Attempts, team: str, stage: str, terms: Terms, opens: str, created: datetime) -> Entry:
    return Entry(
        competition=book.name,
        team=team,
        number=sum(attempt.entry.team == team for attempt in past.attempts),
        stage=stage,
        day=Timeline(book.spec).day_of(created),
        frozen=frozen_at(book, terms, opens),
        withdrawn=past.withdrawn.get(stage, []),
    )
