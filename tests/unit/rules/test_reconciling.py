"""The ledger alone says which pods exist, and when a run is over."""

import pytest
from hypothesis import given as for_all
from hypothesis import strategies as st

from proctor.api.resource import Reason
from proctor.api.run import Phase
from proctor.rules.builds import next_builds
from proctor.rules.reconcile import RUNNER_RESTARTS, ending, reconcile
from tests.unit import given

INDEXES, RETRIES, ROLES = st.integers(0, 3), st.integers(0, 1), st.sampled_from(["agent", "verifier"])
TRIALS = st.builds(given.open_trial, INDEXES, RETRIES, st.lists(ROLES, unique=True))
LEDGERS = st.lists(TRIALS, unique_by=lambda trial: trial.current.index).map(lambda open: given.progress(4, open=open))
NAMES = st.sets(st.builds(given.slot, INDEXES, RETRIES, ROLES).map(lambda slot: slot.pod(given.UID)))
RUNNER = given.pod("runner")


def wanted(progress):
    tail = given.UID[-12:]
    return {f"{role}-{tail}-{t.current.index}-{t.current.retry}" for t in progress.open for role in t.roles}


def decide(progress, names):
    return reconcile(given.UID, progress, [given.pod(name) for name in sorted(names)], RUNNER)


def apply(actions, names):
    return (names | {slot.pod(given.UID) for slot in actions.create}) - {pod.name for pod in actions.delete}


class TestTaskPods:
    @for_all(LEDGERS, NAMES)
    def test_one_pass_leaves_exactly_the_wanted_pods(self, progress, names):
        assert apply(decide(progress, names), names) == wanted(progress)

    @for_all(LEDGERS, NAMES)
    def test_a_second_pass_does_nothing(self, progress, names):
        again = decide(progress, apply(decide(progress, names), names))
        assert (again.create, again.delete, again.start_runner, again.remove_runner) == ([], [], False, None)

    @for_all(LEDGERS, NAMES, st.lists(NAMES, min_size=1, max_size=3))
    def test_stale_and_repeated_views_remove_no_wanted_pod_and_add_no_other(self, progress, names, views):
        for view in views * 2:
            after = apply(decide(progress, view), names)
            assert names & wanted(progress) <= after <= names | wanted(progress)
            names = after

    def test_a_pod_that_is_going_is_not_deleted_again(self):
        assert reconcile(given.UID, given.progress(), [given.pod(due=given.NOW)], RUNNER).delete == []

    def test_a_wanted_pod_that_failed_is_kept_as_evidence(self):
        failed = given.pod(given.slot().pod(given.UID), phase="Failed")
        actions = reconcile(given.UID, given.progress(open=[given.open_trial()]), [failed], RUNNER)
        assert (actions.create, actions.delete) == ([], [])

    @pytest.mark.parametrize(
        ("started", "may_go", "needed", "created"),
        [(False, False, True, False), (False, True, True, True), (True, False, True, True), (True, True, False, False)],
    )
    def test_a_model_has_a_pod_from_its_turn_in_the_queue_until_no_agent_needs_it(
        self, started, may_go, needed, created
    ):
        progress = given.progress(started=started, model={"wanted": needed, "retry": 1})
        assert reconcile(given.UID, progress, [], None, may_go=may_go).create == [given.slot(0, 1, "model")] * created


class TestTheRunner:
    def test_it_is_not_started_while_the_run_is_queued(self):
        assert not reconcile(given.UID, given.progress(started=False), [], None, may_go=True).start_runner

    def test_it_is_started_when_there_is_none(self):
        assert reconcile(given.UID, given.progress(), [], None).start_runner

    @pytest.mark.parametrize("state", [{"phase": "Failed"}, {"ready": False}, {"disruption": given.cause()}])
    def test_a_lost_one_is_removed_before_another_starts(self, state):
        runner = given.pod(**state)
        actions = reconcile(given.UID, given.progress(), [], runner)
        assert (actions.remove_runner, actions.start_runner) == (runner, False)

    @pytest.mark.parametrize(("phase", "reason"), [("Pending", "ContainerCreating"), ("Running", "CrashLoopBackOff")])
    def test_one_that_the_kubelet_is_starting_is_left_alone(self, phase, reason):
        runner = given.reported_pod(phase, {"waiting": {"reason": reason}})
        assert reconcile(given.UID, given.progress(), [], runner).remove_runner is None


class TestEnding:
    @for_all(st.integers(0, 4), st.integers(0, 4), st.booleans(), st.integers(0, 20))
    def test_a_run_succeeds_exactly_when_it_has_a_score(self, done, left, cancel, restarts):
        score = {"solved": 0, "total": done} if done and not left else None
        outcome = ending(given.progress(done + left, done, score=score), given.pod(restarts=restarts), cancel=cancel)
        assert bool(outcome and outcome.phase is Phase.SUCCEEDED) == (done > 0 and left == 0)

    @pytest.mark.parametrize("total", [0, 3])
    def test_an_unfinished_run_goes_on_until_it_is_cancelled(self, total):
        assert ending(given.progress(total), None, cancel=False) is None
        assert ending(given.progress(total), None, cancel=True).phase is Phase.CANCELLED

    def test_the_other_trials_finish_before_an_abandoned_one_fails_the_run(self):
        abandoned = {"abandoned": 1, "last_fault": given.cause("Preempted")}
        assert ending(given.progress(3, 1, open=[given.open_trial()], **abandoned), RUNNER, cancel=False) is None
        outcome = ending(given.progress(3, 2, **abandoned), RUNNER, cancel=False)
        assert (outcome.phase, outcome.cause.reason) == (Phase.FAILED, Reason.RETRIES_EXHAUSTED)
        assert "Preempted" in outcome.cause.message

    def test_a_runner_that_keeps_dying_fails_the_run(self):
        assert ending(given.progress(), given.pod(restarts=RUNNER_RESTARTS), cancel=False) is None
        outcome = ending(given.progress(), given.pod(restarts=RUNNER_RESTARTS + 1), cancel=False)
        assert (outcome.phase, outcome.cause.reason) == (Phase.FAILED, Reason.RUNNER_FAILED)


@pytest.mark.parametrize(("parallel", "expected"), [(0, ""), (1, ""), (2, "c"), (9, "cd")])
def test_builds_fill_the_free_places_and_none_starts_twice(parallel, expected):
    pods = [given.pod(owner=given.digest("a")), given.pod(owner=given.digest("b"), phase="Succeeded")]
    assert next_builds([given.image(name) for name in "abcd"], pods, parallel) == list(map(given.image, expected))


def test_models_leave_room_for_tasks_and_a_team_builds_one_at_a_time():
    models = [given.image(name, kind="Model", team=name[0]) for name in ("a1", "a2", "b1", "c1")]
    task = given.image("task")
    assert next_builds([*models, task], [given.pod(owner=models[0].key)], 2) == [task, models[2]]


def test_one_teams_backlog_of_builds_does_not_hold_up_another():
    pending = [given.image(name, team=name[0]) for name in ("a1", "a2", "a3", "b1")]
    assert next_builds(pending, [], 2) == [pending[0], pending[3]]
