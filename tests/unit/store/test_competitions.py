"""The ledger of attempts, and what organizers decide about it."""

from contextlib import closing
from datetime import timedelta

import pytest

from proctor.api.errors import ProctorError
from proctor.rules.competition import finalists
from proctor.store.errors import SupersededError, UnknownError
from tests.unit import given
from tests.unit.store.ledgers import NOON, Contest, day


@pytest.fixture
def contest(empty_store):
    return Contest(empty_store)


class TestAttempts:
    def test_one_is_reserved_at_admission_and_spent_with_the_first_task(self, contest):
        run = contest.submit()
        assert contest.standings == ["Reserved"]
        contest.store.trials.claim(run.uid, given.a_try(), ["agent"])
        assert contest.standings == ["Spent"]

    @pytest.mark.parametrize(
        ("rewards", "phase", "reason", "standing"),
        [
            ("", "Failed", "SubmissionBuildFailed", "Unused"),
            ("", "Failed", "ModelFailed", "Unused"),
            ("", "Cancelled", "Cancelled", "Unused"),
            ("1", "Cancelled", "Cancelled", "Spent"),
            ("", "Cancelled", "Deleted", "Spent"),
            ("1", "Cancelled", "Deleted", "Spent"),
            ("1", "Failed", "RetriesExhausted", "Returned"),
            ("", "Failed", "BuildFailed", "Returned"),
        ],
    )
    def test_how_it_ends_decides_whether_it_is_given_back(self, contest, rewards, phase, reason, standing):
        contest.schedule(attempts_per_day=1)
        contest.end(contest.submit(rewards=rewards), phase, reason)
        assert (contest.standings, contest.table()) == ([standing], [])
        assert getattr(contest.judge(), "reason", None) == ("DailyLimit" if standing == "Spent" else None)

    def test_failures_have_a_cap_of_their_own_which_the_clusters_do_not_use(self, contest):
        contest.schedule(failures_per_day=2)
        for reason in ("RetriesExhausted", "ModelFailed", "RunnerFailed", "SubmissionBuildFailed"):
            contest.end(contest.submit(), "Failed", reason)
        assert "2 runs of" in contest.judge().message
        assert contest.judge(days=-2).entry.number == 4

    def test_of_ten_that_are_decided_on_the_same_count_exactly_three_get_in(self, contest):
        for _ in range(3):
            first, *others = [contest.judge() for _ in range(10 - len(contest.standings))]
            contest.store.runs.admit(first)
            contest.store.runs.admit(first)
            for run in others:
                with pytest.raises(SupersededError):
                    contest.store.runs.admit(run)
        assert (contest.judge().reason, len(contest.store.runs.unfinished())) == ("DailyLimit", 3)
        assert contest.judge("team-b").entry.number == 0

    def test_they_outlive_the_store_and_the_competition(self, contest, tmp_path):
        for _ in range(3):
            contest.submit()
        contest.store.ledger.close()
        contest.store = given.store(tmp_path)
        with closing(contest.store.ledger):
            assert contest.store.competitions.keep(given.book(contest.book.spec, created=NOON)) == contest.book
            assert contest.judge().reason == "DailyLimit"

    def test_a_refund_takes_the_score_with_it_and_is_on_record(self, contest):
        run = contest.submit(rewards="1111")
        contest.decide("Refund", run)
        assert (contest.standings, contest.table()) == (["Returned"], [])
        contest.decide("Refund", run, undo=True)
        assert (contest.standings, contest.table()) == (["Spent"], [(1, "team-a", 4, 4)])
        recorded = contest.leaderboard(organizer=True).review.decisions
        assert [(each.who, each.why, each.subject) for each in recorded] == [("olga", "For cause.", run.uid)] * 2

    def test_a_resumed_run_keeps_its_finished_trials_and_costs_its_attempt_again(self, contest):
        contest.end(run := contest.submit(rewards="11"))
        contest.decide("Resume", run)
        contest.store.runs.start(run.uid)
        contest.grade(run, "01")
        assert (contest.standings, contest.table()) == (["Spent"], [(1, "team-a", 3, 4)])

    def test_a_resume_is_refused_once_the_team_has_used_the_attempt_again(self, contest):
        contest.schedule(attempts_per_day=1)
        contest.end(failed := contest.submit(rewards="11"))
        second = contest.submit(rewards="0000")
        with pytest.raises(ProctorError, match="refund"):
            contest.decide("Resume", failed)
        contest.decide("Refund", second)
        contest.decide("Resume", failed)
        assert contest.standings == ["Spent", "Returned"]


class TestTheLeaderboard:
    def test_a_withdrawn_task_leaves_every_score_and_every_later_run(self, contest):
        contest.submit("team-a", "1100")
        contest.submit("team-b", "0011")
        contest.baseline("1000")
        contest.decide("Withdraw", "secret-0")
        contest.submit("team-c", "111")
        assert contest.table() == [
            (1, "team-c", 3, 3),
            (2, "team-b", 2, 3),
            (3, "team-a", 1, 3),
            (None, "reference", 0, 3),
        ]
        assert contest.leaderboard(organizer=True).boards[0].rows[2].by_language == {"go": 1, "php": 0}

    def test_a_task_of_the_same_name_stays_in_another_stage(self, contest):
        contest.schedule(closes=-2, final=(-2, 30))
        contest.submit("team-a", "1000")
        contest.decide("Withdraw", "secret-0")
        contest.submit_final("team-a", "1000")
        assert (contest.table(), contest.table(1, organizer=True)) == ([(1, "team-a", 0, 3)], [(1, "team-a", 1, 4)])
        with pytest.raises(ProctorError, match="Name one with --stage"):
            contest.decide("Withdraw", "secret-1")
        contest.decide("Withdraw", "secret-1", stage="final")
        assert (contest.table(), contest.table(1, organizer=True)) == ([(1, "team-a", 0, 3)], [(1, "team-a", 1, 3)])

    def test_a_withdrawal_is_undone_only_while_every_run_has_had_the_task(self, contest):
        contest.submit("team-a", "1000")
        contest.decide("Withdraw", "secret-0")
        contest.decide("Withdraw", "secret-0", undo=True)
        assert contest.table() == [(1, "team-a", 1, 4)]
        contest.decide("Withdraw", "secret-0")
        late = contest.submit("team-b", "100")
        with pytest.raises(ProctorError, match=late.name):
            contest.decide("Withdraw", "secret-0", undo=True)

    def test_a_disqualified_team_is_off_it_and_refused_until_that_is_undone(self, contest):
        contest.submit("team-a", "1111")
        contest.submit("team-b", "1000")
        contest.decide("Disqualify", "team-a")
        assert (contest.table(), contest.judge().reason) == ([(1, "team-b", 1, 4)], "NotATeam")
        contest.decide("Disqualify", "team-a", undo=True)
        assert contest.table()[0] == (1, "team-a", 4, 4)

    @pytest.mark.parametrize(
        ("rewards", "spec"),
        [
            ("1", {}),
            ("1", {"tasks": {"limit": 1}}),
            ("11", {"tasks": {"languages": ["go"]}}),
            ("1111", {"dataset": "swe-mera"}),
        ],
    )
    def test_a_baseline_needs_a_score_on_the_stages_own_tasks(self, contest, rewards, spec):
        with pytest.raises(ProctorError, match="exactly the tasks of hidden"):
            contest.baseline(rewards, **spec)

    @pytest.mark.parametrize(
        ("act", "typo", "meant"), [("Withdraw", "org/secret-O", "secret-"), ("Disqualify", "teem-a", "team-a")]
    )
    def test_a_typo_decides_nothing(self, contest, act, typo, meant):
        with pytest.raises(ProctorError, match=f"Did you mean .*{meant}"):
            contest.decide(act, typo)
        assert contest.store.competitions.decisions("cup") == []

    def test_only_organizers_get_the_review(self, contest):
        contest.grade(contest.submit(), "1111", flags=["TouchesTests"])
        contest.submit("team-b", "1")
        review = contest.leaderboard(organizer=True).review
        assert [(each.team, each.state) for each in review.queue] == [("team-b", "Running 1/4")]
        assert [(each.team, each.flags) for each in review.flags] == [("team-a", ["TouchesTests"])] * 4
        assert [(each.team, each.count) for each in review.refusals] == [("team-a", 8), ("team-b", 2)]
        public = contest.leaderboard().model_dump_json()
        assert [word for word in ("secret-", "uid-", "php", "example.test", "team-b") if word in public] == []

    def test_there_is_none_while_the_timeline_is_unsound(self, contest):
        contest.schedule(given.stage("two", day(0), day(9)))
        with pytest.raises(UnknownError, match="being mended"):
            contest.leaderboard()


class TestFinalScoring:
    def test_a_teams_last_choice_stands_and_cannot_change_after_the_start(self, contest):
        best, poor, fair = (contest.submit(rewards=rewards) for rewards in ("1111", "0000", "1100"))
        for run in (poor, fair, poor):
            contest.decide("Choose", run)
        contest.schedule(closes=-2, final=(-2, 5))
        with pytest.raises(ProctorError, match="choice is made"):
            contest.decide("Choose", best)
        assert finalists(contest.book, contest.past) == {"team-a": poor.spec.submission}

    def test_a_team_chooses_only_a_scored_run_of_its_own(self, contest):
        with pytest.raises(ProctorError, match="that has a score"):
            contest.decide("Choose", contest.submit(rewards="1"))
        with pytest.raises(UnknownError):
            contest.decide("Choose", contest.submit("team-b", "1111").uid, namespace="team-a")

    def test_it_is_sealed_until_the_reveal(self, contest):
        contest.submit(rewards="1111")
        contest.schedule(closes=-2, final=(-2, 5))
        before = contest.leaderboard().boards
        contest.submit_final("team-a", "1000")
        assert (contest.leaderboard().boards, contest.table(1, organizer=True)) == (before, [(1, "team-a", 1, 4)])
        contest.schedule(closes=-2, final=(-2, -1))
        assert (contest.table(1), finalists(contest.book, contest.past)) == ([(1, "team-a", 1, 4)], {})

    def test_a_failed_one_is_resumed_or_replaced_but_not_both(self, contest):
        contest.submit(rewards="1111")
        contest.schedule(closes=-2, final=(-2, 5))
        contest.end(failed := contest.submit_final("team-a", "1"))
        assert finalists(contest.book, contest.past) == {}
        contest.decide("Refund", failed)
        second = contest.submit_final("team-a")
        with pytest.raises(ProctorError, match=f"{second.name} has taken"):
            contest.decide("Resume", failed)


class TestTheAllowList:
    OLD, NEW, DIRECT = given.rule("old.test"), given.rule("new.test"), given.rule(cidr="192.0.2.0/24")

    @pytest.mark.parametrize(("frozen", "expected"), [(False, [OLD, NEW]), (True, [OLD])])
    def test_a_frozen_one_takes_removals_and_no_additions(self, contest, frozen, expected):
        store = contest.store
        store.allowed.replace([self.OLD, given.rule("gone.test")])
        store.ledger.execute("UPDATE allowed SET since = ?", [(NOON - timedelta(days=11)).isoformat()])
        contest.schedule(freeze_allow_list=frozen)
        run = contest.submit()
        store.allowed.replace([self.OLD, self.NEW])
        for _ in range(2):
            store.runs.follow_allow_list(run.uid)
        assert store.runs.progress(run.uid).allow_list == expected
        assert [event.kind for event in store.reports.events(run.uid)].count("AllowList") == 2

    def test_a_run_on_hidden_tasks_gets_no_cidr(self, contest):
        contest.store.allowed.replace([self.OLD, self.DIRECT])
        assert contest.store.allowed.of(contest.judge()) == [self.OLD]
        assert contest.store.allowed.of(given.admission()) == [self.OLD, self.DIRECT]

    def test_a_datasets_check_keeps_the_list_that_it_ran_under(self, contest):
        contest.store.allowed.replace([self.OLD])
        check = {"competition": None, "submission": None, "dataset": "hidden"}
        contest.submit(given.HOME, "1101", agent={"name": "oracle"}, **check)
        contest.submit(given.HOME, "1000", agent={"name": "nop"}, **check)
        contest.submit(given.HOME, "0", agent={"name": "nop"}, tasks={"limit": 1}, **check)
        found = contest.store.competitions.checks(given.digest("dataset")).checks
        expected = [("oracle", ["org/secret-2"], [self.OLD]), ("nop", ["org/secret-0"], [self.OLD])]
        assert [(each.agent, each.failed, each.allow_list) for each in found] == expected
