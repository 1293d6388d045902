"""What depends on the nodes themselves: where images are, and whether policies are enforced."""

import sys

import pytest

from proctor.cluster.namespaces import daemons
from tests.cluster import installation
from tests.cluster.contests import Contest
from tests.cluster.driving import eventually, get, kubectl, unique
from tests.tasks import REPOSITORY, write_task

pytestmark = pytest.mark.slow

BOTH_NODES = {"pools": {"tasks": {"tolerations": [{"operator": "Exists"}]}}, "images": {"copies": 1}}


def pulls(prefix):
    """Which node pulled which image, for the pods whose names start so."""
    events = get("events", "--namespace=proctor-tasks", "--field-selector=reason=Pulled")["items"]
    own = (event for event in events if event["involvedObject"]["name"].startswith(prefix))
    return {(e["source"]["host"], e["message"].split('"')[1]): "already present" in e["message"] for e in own}


def test_a_stage_is_pulled_before_it_opens_and_its_pods_go_where_it_is(push, start, simple, namespace, tmp_path):
    for number in range(5):
        write_task(tmp_path, f"task-{number}", dockerfile=f"{REPOSITORY}RUN echo {unique('new')} > /new\n")
    dataset, earlier = push(tmp_path), pulls("pull-")
    with installation.changed(BOTH_NODES):
        contest = Contest([namespace], {"now": {"dataset": simple}, "next": {"dataset": dataset}})
        try:
            # Each image is pulled with and without the usual agent.
            eventually(lambda: len(pulls("pull-").keys() - earlier.keys()) == 10)
        finally:
            kubectl("delete", "competition", contest.name)
        run = start(dataset)
        assert run.scored().mean == 1
    used = pulls(f"agent-{run.uid[-12:]}")
    assert list(used.values()) == [True] * 5
    assert used.keys() < pulls("pull-").keys()


@pytest.mark.skipif(not daemons.find("enforcer"), reason="Only the cluster of namespaces has an enforcer of its own.")
def test_with_the_enforcer_stopped_no_agent_and_no_teams_dockerfile_runs(simple, start):
    daemons.stop("enforcer")
    try:
        model = {"name": "own", "serve": {"image": f"absent.test/{unique('model')}"}}
        run, serving = start(simple, only=["pass-0"]), start(simple, "nop", model=model)
        status = run.ended()
        assert "does not enforce the build's NetworkPolicy" in serving.ended()["message"]
    finally:
        daemons.start("enforcer", sys.executable, "-m", "proctor.cluster.namespaces.enforcer")
    assert (status["phase"], status["conditions"][-1]["reason"]) == ("Failed", "NetworkPolicyNotEnforced")
    assert "AgentStarted" not in [event["kind"] for event in run.record()["events"]]
