"""A run's record is safe to publish, and two of them compare task by task."""

import pytest

from proctor.rules.comparison import compare
from tests.unit import given
from tests.unit.given import OTHER_UID, UID
from tests.unit.store.ledgers import start

MARKER = "needle"


def record(store, rewards, uid=UID, **spec):
    start(store, given.plan(given.tasks(4), uid, secret=MARKER, **spec))
    for index, reward in enumerate(rewards):
        store.trials.finish(uid, given.a_try(index), given.verdict(int(reward)))
    return store.reports.record(uid)


@pytest.mark.parametrize(
    "config",
    [
        {"environment": {"env": {"ANYTHING": MARKER}}},
        {"model": {"model_kwargs": {"api_key": MARKER}}},
        {"model": {"model_kwargs": {"extra_headers": {"X-Team": MARKER}}}},
        {"credentials": {"login": {"user": MARKER}}},
        {"docs": [f"https://{MARKER}.test"], "cwd": f"/home/{MARKER}"},
        {"proxy": f"{MARKER}.test:3128", "host": f"{MARKER}.test"},
    ],
)
def test_it_holds_no_variable_address_path_or_key_of_the_agent(empty_store, config):
    agent = {"name": "mini-swe-agent", "env": {"MINE": MARKER}, "kwargs": {"config": config, "max_tokens": 512}}
    found = record(empty_store, "", agent=agent, model={"name": "openai/gpt", "secretRef": MARKER})
    assert MARKER not in found.model_dump_json()
    assert found.manifest.settings["agent"]["kwargs"]["max_tokens"] == 512


def test_it_holds_none_of_the_model_or_the_cluster(empty_store):
    empty_store.allowed.replace(
        [given.rule(registry={"kind": "Go", "url": f"https://{MARKER}.test"}), given.rule(cidr="192.0.2.0/24")]
    )
    serve = {"image": f"{MARKER}.test/m", "args": ["--api-key", MARKER], "command": [MARKER], "env": {"A": MARKER}}
    record(empty_store, "1", **given.SERVED | {"model": {"name": "qwen", "serve": serve}})
    empty_store.trials.fault(UID, given.a_try(1), given.cause(message=f"The node {MARKER} is gone."))
    empty_store.runs.close(UID, given.outcome("Failed").model_copy(update={"cause": given.cause(message=MARKER)}))
    text = empty_store.reports.record(UID).model_dump_json()
    assert [word for word in (MARKER, "192.0.2", "registry.test", given.GATEWAY) if word in text] == []
    assert "Preempted" in text


def test_two_runs_compare_on_the_tasks_that_both_finished_and_say_what_else_differs(empty_store):
    found = compare(record(empty_store, "1001"), record(empty_store, "011", OTHER_UID, concurrency=2))
    assert (found.tasks, found.gained, found.lost) == (3, ["org/task-1", "org/task-2"], ["org/task-0"])
    assert found.interval[0] < found.difference == 1 / 3 < found.interval[1]
    assert found.differences == ["concurrency: 4 → 2", "unfinished tasks: 0 → 1"]


@pytest.mark.parametrize("image", ["agent_image", "model_image"])
def test_another_image_under_the_same_name_is_a_difference(empty_store, image):
    first = record(empty_store, "1001")
    second = first.model_copy(update={"manifest": first.manifest.model_copy(update={image: "other"})})
    assert [each.rpartition(" ")[2] for each in compare(first, second).differences] == ["other"]
