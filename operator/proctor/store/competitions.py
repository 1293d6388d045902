"""The ledger's competitions: their rules, their attempts, and what people decided."""

import functools
import json
import sqlite3
from collections import defaultdict
from datetime import UTC, datetime

from proctor.api.competition import Act, Attempt, Attempts, Check, Checks, Decision, Entry, Rulebook, Standing
from proctor.api.leaderboard import Flag, Leaderboard, Refusal, Review, Waiting
from proctor.rules.competition import standing
from proctor.rules.leaderboard import boards
from proctor.rules.timeline import problems
from proctor.store.changes import Changes
from proctor.store.errors import UnknownError
from proctor.store.history import EACH
from proctor.store.runs import Runs, outcome_of

REVIEW_ROWS = 2000


class Competitions:
    def __init__(self, database: sqlite3.Connection, changes: Changes, runs: Runs) -> None:
        self._db, self._changes, self._runs = database, changes, runs
        self._attempts = functools.lru_cache(maxsize=16)(self._read_attempts)
        self._attempt = functools.lru_cache(maxsize=2**15)(Attempt.model_validate_json)

    def keep(self, book: Rulebook) -> Rulebook:
        """A competition that is made anew under its name goes on where it was."""
        known = self.book(book.name)
        book = book.model_copy(update={"created": known.created}) if known else book
        if book != known:
            with self._db:
                self._db.execute("REPLACE INTO rulebooks VALUES (?, ?)", (book.name, book.model_dump_json()))
        return book

    def book(self, name: str) -> Rulebook | None:
        row = self._db.execute("SELECT book FROM rulebooks WHERE competition = ?", (name,)).fetchone()
        return Rulebook.model_validate_json(row["book"]) if row else None

    def sound_book(self, name: str) -> Rulebook:
        book = self.book(name)
        if book is None or any(problems(book.spec)):
            raise UnknownError(f'There is no competition "{name}", or its timeline is being mended.')
        return book

    def names(self) -> list[str]:
        return [name for (name,) in self._db.execute("SELECT competition FROM rulebooks ORDER BY 1")]

    def attempts(self, name: str, team: str = "") -> Attempts:
        found = self._attempts(name, self._changes.version(name))
        own = [attempt for attempt in found.attempts if team in ("", attempt.entry.team)]
        return found.model_copy(update={"attempts": own})

    def record(self, decision: Decision) -> None:
        with self._db:
            self._db.execute("INSERT INTO decisions VALUES (?, ?)", (decision.competition, decision.model_dump_json()))
        self._changes.announce(decision.competition)

    def decisions(self, name: str) -> list[Decision]:
        rows = self._db.execute("SELECT decision FROM decisions WHERE competition = ? ORDER BY rowid", (name,))
        return [Decision.model_validate_json(decision) for (decision,) in rows]

    def standing_decisions(self, name: str, act: Act) -> list[Decision]:
        last = {(each.subject, each.stage): each for each in self.decisions(name) if each.act is act}
        return sorted((each for each in last.values() if not each.undo), key=lambda each: each.time)

    def stages_with(self, name: str, task: str) -> list[str]:
        """Those in which a run has had a task of this name."""
        query = "SELECT DISTINCT json_extract(attempt, '$.entry.stage') FROM entries JOIN trials USING (run) "
        return [stage for (stage,) in self._db.execute(f"{query} WHERE competition = ? AND task = ?", (name, task))]

    def checks(self, digest: str) -> Checks:
        found = []
        for (uid,) in self._db.execute(
            "SELECT uid FROM runs WHERE checks = ? AND score IS NOT NULL", (digest,)
        ).fetchall():
            run = self._runs.admission(uid)
            query = "SELECT task FROM trials WHERE run = ? AND reward != ?"
            failed = [task for (task,) in self._db.execute(query, (uid, run.agent.name == "oracle"))]
            lists = self._db.execute("SELECT event FROM events WHERE run = ? AND kind = 'AllowList'", (uid,))
            rules = [rule for (event,) in lists for rule in json.loads(event)["detail"]["rules"]]
            found.append(Check(agent=run.agent.name, dataset=run.dataset, failed=failed, allow_list=rules))
        return Checks(checks=found)

    def leaderboard(self, name: str, *, organizer: bool) -> Leaderboard:
        book, past, now = self.sound_book(name), self.attempts(name), datetime.now(UTC)
        baselines = [self._baseline(each, past) for each in self.standing_decisions(name, Act.BASELINE)]
        found = boards(book, past, baselines, now, organizer=organizer)
        for board in found if organizer else ():
            withdrawn = past.withdrawn.get(board.stage, [])
            board.rows[:] = [
                r.model_copy(update={"by_language": self._by_language(str(r.uid), withdrawn)}) for r in board.rows
            ]
        review = self._review(name, past) if organizer else None
        return Leaderboard(competition=name, time_zone=book.spec.time_zone, time=now, boards=found, review=review)

    def _read_attempts(self, name: str, _version: int) -> Attempts:
        refunded, disqualified = (
            [each.subject for each in self.standing_decisions(name, act)] for act in (Act.REFUND, Act.DISQUALIFY)
        )
        withdrawn = defaultdict[str, list[str]](list)
        for each in self.standing_decisions(name, Act.WITHDRAW):
            withdrawn[each.stage].append(each.subject)
        query = f"SELECT run, count(nullif(reward = 1, 0)), count(*) FROM trials WHERE task IN {EACH} GROUP BY run"
        struck = {
            (run, stage): counts
            for stage, tasks in withdrawn.items()
            for run, *counts in self._db.execute(query, (json.dumps(tasks),))
        }
        rows = self._db.execute(
            "SELECT uid, attempt, served, outcome, score FROM entries JOIN runs ON uid = run WHERE competition = ?",
            (name,),
        )
        attempts = []
        for row in rows:
            attempt, outcome = self._attempt(row["attempt"]), outcome_of(row)
            solved, total = struck.get((attempt.uid, attempt.entry.stage), (0, 0))
            now: dict[str, object] = {"over": bool(outcome)}
            now["standing"] = standing(outcome, served=row["served"], refunded=row["uid"] in refunded)
            if score := row["score"] and json.loads(row["score"]):
                now |= {"solved": score["solved"] - solved, "total": score["total"] - total}
            attempts.append(attempt.model_copy(update=now))
        chosen = {each.namespace: each.subject for each in self.standing_decisions(name, Act.CHOOSE)}
        return Attempts(
            attempts=attempts,
            withdrawn=withdrawn,
            disqualified=disqualified,
            refunded=refunded,
            chosen=chosen,
        )

    def _baseline(self, decision: Decision, past: Attempts) -> Attempt:
        run = self._runs.admission(decision.subject)
        query = f"SELECT count(nullif(reward = 1, 0)), count(*) FROM trials WHERE run = ? AND task NOT IN {EACH}"
        withdrawn = json.dumps(past.withdrawn.get(decision.stage, []))
        solved, total = self._db.execute(query, (run.uid, withdrawn)).fetchone()
        entry = Entry(
            competition=decision.competition,
            team=decision.label,
            number=0,
            stage=decision.stage,
            day=run.created.date(),
        )
        known = {"uid": run.uid, "run": run.name, "created": run.created, "entry": entry, "dataset": run.dataset.digest}
        return Attempt.model_validate(
            known | {"standing": Standing.SPENT, "over": True, "solved": solved, "total": total}
        )

    def _by_language(self, uid: str, withdrawn: list[str]) -> dict[str, float]:
        query = (
            "SELECT coalesce(language, 'other'), round(avg(reward = 1), 4) FROM trials "
            f"WHERE run = ? AND task NOT IN {EACH} GROUP BY 1"
        )
        return dict(self._db.execute(query, (uid, json.dumps(withdrawn))).fetchall())

    def _review(self, name: str, past: Attempts) -> Review:
        query = "SELECT uid, started, done, total FROM runs JOIN tallies ON run = uid WHERE outcome IS NULL"
        states = {
            uid: f"Running {done}/{total}" if started else "Queued" if total else "Preparing"
            for uid, started, done, total in self._db.execute(query)
        }
        queue = [
            Waiting(team=attempt.entry.team, run=attempt.run, stage=attempt.entry.stage, state=states[attempt.uid])
            for attempt in sorted(past.attempts, key=lambda each: each.created)
            if attempt.uid in states
        ]
        flagged = self._db.execute(
            "SELECT team, runs.name, trials.name, reward, verdict FROM entries JOIN runs ON uid = entries.run "
            "JOIN trials INDEXED BY flagged_trials ON trials.run = uid WHERE competition = ? AND flagged "
            "ORDER BY reward DESC, runs.rowid DESC LIMIT ?",
            (name, REVIEW_ROWS),
        )
        refused = self._db.execute(
            "SELECT team, host, sum(count) AS count FROM entries JOIN refusals USING (run) WHERE competition = ? "
            "GROUP BY team, host ORDER BY 3 DESC LIMIT ?",
            (name, REVIEW_ROWS),
        )
        return Review(
            queue=queue,
            flags=[Flag(team=a, run=b, trial=c, reward=d, flags=json.loads(e)["flags"]) for a, b, c, d, e in flagged],
            refusals=[Refusal.model_validate(dict(row)) for row in refused],
            decisions=self.decisions(name),
        )
