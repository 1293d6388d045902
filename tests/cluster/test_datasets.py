"""`proctor dataset push` and `check`."""

import json
import os
import subprocess

import pytest

from tests.cluster.driving import get, kubectl, proctor, unique
from tests.tasks import passes_if, write_task


def test_each_broken_task_is_named_and_nothing_is_created(dataset_name, tmp_path):
    write_task(tmp_path, "good")
    write_task(tmp_path, "compose", files={"environment/docker-compose.yaml": "services: {}"})
    write_task(tmp_path, "windows", toml='[environment]\nos = "windows"', files={"tests/test.bat": ""})
    write_task(tmp_path, "garbled", toml="[agent")
    name = dataset_name()
    said = proctor("dataset", "push", name, tmp_path, "--public", ok=False)
    assert "3 of 4 tasks were refused" in said
    assert all(f"  {task}: " in said for task in ("compose", "windows", "garbled"))
    assert "Compose tasks are not supported" in said
    assert "Windows tasks are not supported" in said
    assert "not found" in kubectl("get", "dataset", name, ok=False)


def test_a_failed_build_is_named_with_its_log_and_the_dataset_stays_as_it_was(push, tmp_path):
    write_task(tmp_path, "good")
    name = push(tmp_path)
    before = get("dataset", name)
    write_task(tmp_path, "broken", dockerfile="RUN echo $((6 * 7)) went wrong; exit 3")
    said = proctor("dataset", "push", name, tmp_path, "--public", ok=False)
    assert "failed to build for: broken." in said
    assert "42 went wrong" in said
    assert get("dataset", name) == before


@pytest.mark.parametrize("count", [8, pytest.param(731, marks=pytest.mark.slow)])
def test_a_second_push_sends_and_builds_only_the_task_that_changed(push, tmp_path, count):
    for number in range(count):
        write_task(tmp_path, f"task-{number}")
    name = push(tmp_path)
    # No registry has that name, so its base can come only from the installation's mirror.
    dockerfile = (
        f"FROM mirrored.test/{os.environ['PROCTOR_BASE_IMAGE'].partition('/')[2]}\nLABEL changed={unique('just')}"
    )
    write_task(tmp_path, "task-7", files={"environment/Dockerfile": dockerfile})
    said = proctor("dataset", "push", name, tmp_path, "--public", ok=None)
    assert f"Uploading 1 of {count} tasks" in said
    assert "Building 1 of 2 images" in said
    assert "is ready" in said
    assert get("dataset", name)["status"]["tasks"] == count


def test_check_names_the_unsolvable_and_the_already_solved(push, namespace, tmp_path):
    write_task(tmp_path, "sound")
    write_task(tmp_path, "unsolvable", solve="true")
    write_task(tmp_path, "solved", test=passes_if("true"))
    done = subprocess.run(
        ["proctor", "dataset", "check", push(tmp_path), "-n", namespace, "--json"], capture_output=True
    )
    assert done.returncode == 1
    assert {task["task"]: task["problem"] for task in json.loads(done.stdout)["tasks"]} == {
        "sound": None,
        "unsolvable": "its solution does not pass",
        "solved": "it scores without any work",
    }


def test_a_hidden_task_that_cannot_be_graded_apart_is_refused(dataset_name, tmp_path):
    write_task(tmp_path, "exposed", toml='[environment]\nworkdir = "/tmp"')
    said = proctor("dataset", "push", dataset_name(), tmp_path, "--hidden", ok=False)
    assert "beside the agent's processes: exposed." in said
