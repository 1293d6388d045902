"""The ledger's runs, from admission to their end."""

import contextlib
import functools
import json
import sqlite3
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version

from cachetools import LRUCache, cached

from proctor.api.allow_list import Rules, Turn
from proctor.api.competition import Attempt, Standing
from proctor.api.errors import ProctorError
from proctor.api.ledger import Event, Happening, ModelState, OpenTrial, Outcome, Progress, TrialState, Try
from proctor.api.model import Json
from proctor.api.plan import Admission, Plan
from proctor.api.resource import Cause
from proctor.api.run import Phase, Score, TaskFilter, TrialCounts
from proctor.rules.competition import standing
from proctor.rules.plan import first_roles, is_check
from proctor.rules.record import manifest
from proctor.rules.score import score
from proctor.store.allowed import Allowed
from proctor.store.changes import Changes
from proctor.store.errors import SupersededError, UnknownError

HARBOR_VERSION = version("harbor")
# Of the plans that stay in memory.
PLANNED_TRIALS = 100_000


class Runs:
    def __init__(self, database: sqlite3.Connection, changes: Changes, allowed: Allowed) -> None:
        self._db, self._changes, self._allowed = database, changes, allowed
        plans = LRUCache[object, Plan](PLANNED_TRIALS, getsizeof=lambda plan: len(plan.trials))
        self.plan = cached(plans)(self._read_plan)
        self.admission = functools.lru_cache(maxsize=1024)(self._read_admission)

    def admit(self, run: Admission) -> None:
        checks = run.dataset.digest if is_check(run) and run.spec.tasks == TaskFilter() and not run.scope else None
        with self._db:
            values = (run.uid, run.namespace, run.name, run.model_dump_json(), checks)
            query = "INSERT OR IGNORE INTO runs (uid, namespace, name, admission, checks) VALUES (?, ?, ?, ?, ?)"
            if not self._db.execute(query, values).rowcount:
                return
            self._db.execute("INSERT INTO tallies (run) VALUES (?)", (run.uid,))
            if entry := run.entry:
                known = {"uid": run.uid, "run": run.name, "created": run.created, "entry": entry}
                known |= {"dataset": run.dataset.digest, "submission": run.spec.submission}
                attempt = Attempt.model_validate(known | {"standing": Standing.RESERVED, "over": False})
                row = (run.uid, entry.competition, entry.team, entry.number, attempt.model_dump_json())
                if not self._db.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?)", row).rowcount:
                    raise SupersededError
        self._announce_standing(run.uid)

    def fix_plan(self, plan: Plan) -> None:
        run = plan.admission
        with self.change(run.uid):
            record = manifest(plan, self._allowed.of(run), HARBOR_VERSION).model_dump_json()
            query = "INSERT OR IGNORE INTO plans VALUES (?, ?, ?)"
            if not self._db.execute(query, (run.uid, plan.model_dump_json(), record)).rowcount:
                return
            turn = Turn.VERIFIER if run.spec.patches else Turn.AGENT
            later = TrialState.HELD if run.spec.verified_attempts else TrialState.WAITING
            same = (turn, json.dumps(first_roles(run, turn)), turn is Turn.AGENT)
            self._db.executemany(
                "INSERT INTO trials "
                "(run, position, task, name, number, language, subset, state, turn, roles, thinking) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    (run.uid, index, t.task.name, t.name, t.number, t.task.language, t.task.subset, state, *same)
                    for index, t in enumerate(plan.trials)
                    for state in [later if t.number > 1 else TrialState.WAITING]
                ],
            )
        self.follow_allow_list(run.uid)

    def follow_allow_list(self, uid: str) -> None:
        current = Rules(rules=self._allowed.of(self.admission(uid)))
        if self.row(uid)["allow_list"] != current.model_dump_json():
            with self.change(uid):
                self.set(uid, allow_list=current.model_dump_json())
                self.note(uid, Happening.ALLOW_LIST, detail=current.to_json())

    def start(self, uid: str) -> None:
        """It leaves the queue."""
        if not self.row(uid)["started"]:
            with self.change(uid):
                self.set(uid, started=True)
                self.note(uid, Happening.STARTED)

    def serve(self, uid: str) -> None:
        """A task is about to reach the participant's code. Call it within a change."""
        if not self.row(uid)["served"]:
            self.set(uid, served=True)
            self._announce_standing(uid)

    def close(self, uid: str, outcome: Outcome) -> None:
        """The first outcome stands."""
        if self.row(uid)["outcome"]:
            return
        scored = self._score(uid) if outcome.phase is Phase.SUCCEEDED else None
        with self.change(uid):
            self.set(uid, outcome=outcome.model_dump_json(), finished=datetime.now(UTC).isoformat())
            self.set(uid, score=scored and scored.model_dump_json())
            # A failed run may be resumed, and what it had under way must then start afresh.
            state = TrialState.ABANDONED if outcome.phase is Phase.FAILED else TrialState.WAITING
            self._db.execute("UPDATE trials SET state = ? WHERE run = ? AND state = 'Running'", (state, uid))
            self.note(uid, Happening.CLOSED, cause=outcome.cause)
        self._announce_standing(uid)

    def can_resume(self, uid: str) -> bool:
        run = self.row(uid)
        return standing(outcome_of(run), served=True, refunded=False) is Standing.RETURNED and not run["pruned"]

    def resume(self, uid: str) -> None:
        """Finished trials stay as they are. The others get their retries anew."""
        run = self.row(uid)
        outcome = outcome_of(run)
        if not self.can_resume(uid):
            state = f"ended as {outcome.cause.reason}" if outcome else "is still under way"
            raise ProctorError(f"Only a run that the cluster failed can be resumed, and {run['name']} {state}.")
        with self.change(uid):
            model = ModelState(retry=self.model(uid).retry + 1, crashed=self.model(uid).crashed)
            self.set(uid, outcome=None, finished=None, runner=None, started=False, model=model.model_dump_json())
            self._db.executemany(
                "UPDATE trials SET state = 'Waiting', retry = retry + 1, forgiven = retry + 1, roles = ?, "
                "thinking = (turn = 'Agent') WHERE run = ? AND state = 'Abandoned' AND turn = ?",
                [(json.dumps(first_roles(self.admission(uid), turn)), uid, turn) for turn in Turn],
            )
            self.note(uid, Happening.RESUMED)
        self._announce_standing(uid)

    def unfinished(self) -> list[str]:
        return [uid for (uid,) in self._db.execute("SELECT uid FROM runs WHERE outcome IS NULL")]

    def progress(self, uid: str) -> Progress:
        run, tally = self.row(uid), self._tally(uid)
        first = self._db.execute(
            "SELECT position, retry, turn, roles FROM trials INDEXED BY open_trials "
            "WHERE run = ? AND state IN ('Waiting', 'Running') ORDER BY position LIMIT ?",
            (uid, self.admission(uid).window if run["started"] else 0),
        )
        return Progress(
            version=self._changes.version(uid),
            started=run["started"],
            counts=TrialCounts.model_validate(dict(tally)),
            abandoned=tally["abandoned"],
            open=[OpenTrial(current=try_of(row), roles=json.loads(row["roles"])) for row in first],
            model=self.model(uid),
            allow_list=json.loads(run["allow_list"] or "{}").get("rules", []),
            last_fault=run["last_fault"] and Cause.model_validate_json(run["last_fault"]),
            score=self._score(uid),
            outcome=outcome_of(run),
        )

    def model(self, uid: str) -> ModelState:
        state = ModelState.model_validate_json((run := self.row(uid))["model"])
        wanted = bool(self.admission(uid).serving and self._tally(uid)["thinking"]) and not state.crashed
        return state.model_copy(update={"wanted": wanted, "served": bool(run["served"])})

    def find(self, namespace: str, name: str) -> str:
        """The UID of the run with this UID, or of the latest one with this name."""
        query = "SELECT uid FROM runs WHERE namespace = ? AND ? IN (name, uid) ORDER BY rowid DESC"
        if row := self._db.execute(query, (namespace, name)).fetchone():
            return str(row["uid"])
        raise UnknownError(f'No run "{name}" has been admitted in the namespace {namespace}.')

    def row(self, uid: str) -> sqlite3.Row:
        row: sqlite3.Row | None = self._db.execute("SELECT * FROM runs WHERE uid = ?", (uid,)).fetchone()
        if row is None:
            raise UnknownError(f"There is no run {uid}.")
        return row

    def set(self, uid: str, **values: object) -> None:
        columns = ", ".join(f"{column} = ?" for column in values)
        self._db.execute(f"UPDATE runs SET {columns} WHERE uid = ?", (*values.values(), uid))

    def note(
        self,
        uid: str,
        kind: Happening,
        index: int | None = None,
        cause: Cause | None = None,
        detail: Json | None = None,
    ) -> None:
        event = Event(time=datetime.now(UTC), kind=kind, index=index, cause=cause, detail=detail)
        row = (uid, kind, index, cause and cause.reason, event.model_dump_json(exclude_none=True))
        self._db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?)", row)
        if kind is Happening.FAULT and cause:
            self.set(uid, last_fault=cause.model_dump_json())

    @contextlib.contextmanager
    def change(self, uid: str) -> Iterator[None]:
        with self._db:
            yield
        self._changes.announce(uid)

    def _announce_standing(self, uid: str) -> None:
        if entry := self.admission(uid).entry:
            self._changes.announce(entry.competition)

    def _score(self, uid: str) -> Score | None:
        tally = self._tally(uid)
        if not 0 < tally["total"] == tally["done"]:
            return None
        query = "SELECT count(DISTINCT iif(reward = 1, task, NULL)), count(DISTINCT task) FROM trials WHERE run = ?"
        solved, total = self._db.execute(query, (uid,)).fetchone()
        return score(solved, total, self.admission(uid).spec)

    def _tally(self, uid: str) -> sqlite3.Row:
        row: sqlite3.Row = self._db.execute("SELECT * FROM tallies WHERE run = ?", (uid,)).fetchone()
        return row

    def _read_admission(self, uid: str) -> Admission:
        return Admission.model_validate_json(self.row(uid)["admission"])

    def _read_plan(self, uid: str) -> Plan:
        if row := self._db.execute("SELECT plan FROM plans WHERE run = ?", (uid,)).fetchone():
            return Plan.model_validate_json(row["plan"])
        raise UnknownError("No trial of this run has started, so it has no job directory.")


def try_of(row: sqlite3.Row) -> Try:
    return Try(index=row["position"], retry=row["retry"], turn=row["turn"])


def outcome_of(run: sqlite3.Row) -> Outcome | None:
    return Outcome.model_validate_json(run["outcome"]) if run["outcome"] else None
