"""What a restore does to the ledger that it brings, and asks of the one that it replaces."""

import sqlite3
from contextlib import closing

import pytest

from proctor.api.errors import ProctorError
from proctor.formats import archive
from proctor.rules.competition import finalists
from proctor.store.routes.backups import _lay_out, _require_no_runs
from proctor.store.service import LEDGER
from tests.unit import given
from tests.unit.store.ledgers import Contest, start


def test_a_final_run_that_was_under_way_is_made_again(empty_store, tmp_path_factory):
    contest, folder = Contest(empty_store), tmp_path_factory.mktemp("backup")
    contest.schedule(closes=-2, final=(-2, 30))
    best = contest.submit("team-a", "1000")
    contest.submit_final("team-a", "1")
    with closing(sqlite3.connect(folder / LEDGER)) as copy:
        empty_store.ledger.backup(copy)
    with (folder / "upload").open("wb") as file:
        archive.pack([(LEDGER, folder / LEDGER)], file)
    _lay_out(folder / "upload", folder / "store", empty_store)
    restored = given.store(folder / "store")
    with closing(restored.ledger):
        assert finalists(contest.book, restored.competitions.attempts("cup")) == {"team-a": best.spec.submission}


def test_only_the_doctors_runs_may_be_overwritten(empty_store):
    def run(uid, task):
        admission = given.admission().model_copy(update={"uid": uid, "name": "doctor-1a2b3c"})
        start(empty_store, given.plan([given.task(task)], of=admission))

    run(given.UID, "doctor")
    _require_no_runs(empty_store)
    run(given.OTHER_UID, "nurse")
    with pytest.raises(ProctorError, match="runs of its own"):
        _require_no_runs(empty_store)
