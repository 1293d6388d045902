"""Ranks the teams of each stage."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from proctor.api.competition import FINAL, Attempt, Attempts, Rulebook, Terms
from proctor.api.leaderboard import Board, Point, Row
from proctor.rules.competition import counts, merit
from proctor.rules.score import interval
from proctor.rules.timeline import Timeline, rounds


def boards(
    book: Rulebook, past: Attempts, baselines: Sequence[Attempt], now: datetime, *, organizer: bool
) -> list[Board]:
    line = Timeline(book.spec)
    by_stage = defaultdict[str, list[Attempt]](list)
    for attempt in past.attempts:
        if counts(attempt) and attempt.entry.team not in past.disqualified:
            by_stage[attempt.entry.stage].append(attempt)

    def board(name: str, terms: Terms, opens: datetime, closes: datetime) -> Board:
        running = "Sealed" if name == FINAL else "Open"
        state = "Upcoming" if now < opens else running if now < closes else "Closed"
        shown = organizer or state in ("Open", "Closed")
        scored = by_stage[name] if shown else []
        own = [each for each in baselines if shown and each.entry.stage == name]
        return Board.model_validate(
            {
                "stage": name,
                "tier": "Public" if terms.dataset in book.public else "Private",
                "state": state,
                "opens": opens,
                "closes": closes,
                "languages": terms.languages if shown else [],
                "rows": _rows(scored, own, past, organizer=organizer),
                "mixed": len({attempt.dataset for attempt in scored}) > 1,
            }
        )

    found = (board(name, terms, line.at(opens), line.at(closes)) for name, terms, opens, closes in rounds(book.spec))
    return sorted(found, key=lambda each: each.opens)


def _rows(scored: Sequence[Attempt], baselines: Sequence[Attempt], past: Attempts, *, organizer: bool) -> list[Row]:
    teams = defaultdict[str, list[Attempt]](list)
    for attempt in sorted((_as_submitted(each, past) for each in scored), key=lambda each: each.created):
        teams[attempt.entry.team].append(attempt)
    ranked = sorted(teams.values(), key=lambda own: merit(min(own, key=merit)))
    rows = [_row(rank, own, organizer=organizer) for rank, own in enumerate(ranked, start=1)]
    rows += [_row(None, [baseline], organizer=organizer) for baseline in baselines]
    return sorted(rows, key=lambda row: -row.solved / row.total)


def _as_submitted(attempt: Attempt, past: Attempts) -> Attempt:
    """Final runs all start together, so their ties go by when the team first entered that submission."""
    if attempt.entry.stage != FINAL:
        return attempt
    same = (
        each for each in past.attempts if (each.entry.team, each.submission) == (attempt.entry.team, attempt.submission)
    )
    return attempt.model_copy(update={"created": min(each.created for each in same)})


def _row(rank: int | None, own: Sequence[Attempt], *, organizer: bool) -> Row:
    best, history = min(own, key=merit), list[Point]()
    for attempt in own:
        if not history or -merit(attempt)[0] > history[-1].score:
            history.append(Point(time=attempt.created, score=-merit(attempt)[0]))
    solved, total = best.solved or 0, best.total or 1
    low, high = interval(solved, total)
    return Row(
        rank=rank,
        team=best.entry.team,
        pass_at_1=round(solved / total, 4),
        interval=(round(low, 4), round(high, 4)),
        solved=solved,
        total=total,
        submitted=best.created,
        attempts=len(own),
        history=history,
        uid=best.uid if organizer else None,
    )
