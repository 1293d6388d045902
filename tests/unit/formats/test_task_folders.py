"""A task is read as people really save it, and what cannot be run is refused by name."""

import codecs
import re

import pytest

from proctor.api.errors import ProctorError
from proctor.formats import archive
from proctor.formats.folders import find_tasks, label, task_entries
from proctor.formats.task import describe
from tests.unit import given

FILES = {
    "task.toml": '[metadata]\nlanguage = "Python"\n[agent]\ntimeout_sec = 90\n[environment]\nmemory_mb = 512\n',
    "instruction.md": "Fix it.\nSoon.\n",
    "environment/Dockerfile": "FROM base\nWORKDIR /app\n",
    "solution/solve.sh": "#!/bin/bash\ntrue\n",
    "tests/test.sh": "#!/bin/bash\necho 1 > /logs/verifier/reward.txt\n",
}


def write(folder, changes=None):
    """A change to None leaves that file out."""
    for name, content in (FILES | (changes or {})).items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def digest(folder):
    return archive.digest_of(task_entries(folder))


def described(folder, changes=None):
    return describe(write(folder, changes), given.digest("task"), archive.digest_of)


class TestFinding:
    def test_tasks_are_found_under_wrapping_folders_and_not_in_litter(self, tmp_path):
        tasks = [write(tmp_path / "download/main/tasks" / name) for name in "ab"]
        for decoy in ("__MACOSX/a", ".git/a", "download/main/tasks/a/tests/fixture"):
            write(tmp_path / decoy)
        assert find_tasks(tmp_path) == tasks
        assert find_tasks(tasks[0]) == tasks[:1]

    @pytest.mark.parametrize("changes", [{"task.toml": None}, {"task.toml": None, "Task.toml": ""}])
    def test_half_a_task_is_not_skipped(self, tmp_path, changes):
        half = write(tmp_path / "half", changes)
        assert find_tasks(tmp_path) == [half]

    @pytest.mark.parametrize(("name", "said"), [(".", "holds no Harbor task"), ("absent", "is not a folder")])
    def test_a_path_without_tasks_is_refused(self, tmp_path, name, said):
        with pytest.raises(ProctorError, match=said):
            find_tasks(tmp_path / name)


class TestTheDigest:
    @pytest.mark.parametrize(
        "changes",
        [
            {name: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode() for name, text in FILES.items()},
            dict.fromkeys([".DS_Store", "tests/Thumbs.db", "__MACOSX/._task.toml", ".git/HEAD"], "litter"),
        ],
        ids=["windows", "litter"],
    )
    def test_what_a_desktop_adds_does_not_change_it(self, tmp_path, changes):
        assert digest(write(tmp_path / "saved/task", changes)) == digest(write(tmp_path / "clean/task"))

    @pytest.mark.parametrize("name", ["tests/expected.txt", "tests/data/instruction.md", "environment/.git/HEAD"])
    def test_any_other_file_counts_byte_for_byte(self, tmp_path, name):
        assert digest(write(tmp_path / "a/task", {name: "x\r\n"})) != digest(write(tmp_path / "b/task", {name: "x\n"}))

    def test_a_script_keeps_the_crlf_that_it_quotes(self, tmp_path):
        script = b"#!/bin/bash\ngit apply <<END\n-old\r\n+new\r\nEND\n"
        assert (
            dict(task_entries(write(tmp_path / "task", {"solution/solve.sh": script})))["task/solution/solve.sh"]
            == script
        )


class TestDescribing:
    def test_a_task_is_summed_up_from_its_toml(self, tmp_path):
        task = described(tmp_path / "fix")
        assert (task.name, task.language, task.agent_seconds, task.records_patch) == ("fix", "python", [90], False)
        assert {role: each.memory_mb for role, each in task.environments.items()} == {"agent": 512}

    @pytest.mark.parametrize(
        ("line", "language"),
        [
            ('Language = " Go"', "go"),
            ('language = ["Go"]', "go"),
            ('language = ["go", "c"]', None),
            ('language = ""', None),
        ],
    )
    def test_the_command_and_the_store_read_the_same_language(self, tmp_path, line, language):
        task = described(tmp_path / "fix", {"task.toml": f"[metadata]\n{line}"})
        assert task.language == label(tmp_path / "fix").language == language

    def test_only_the_build_context_decides_the_image(self, tmp_path):
        changes = {"a": {}, "b": {"instruction.md": "Other."}, "c": {"environment/data": "x"}}
        a, b, c = (described(tmp_path / name, each).environments["agent"].image for name, each in changes.items())
        assert a == b != c

    def test_a_hook_that_records_a_patch_names_the_repository(self, tmp_path):
        hook = '[[verifier.collect]]\ncommand = "cd /src/app && git diff > /logs/artifacts/model_patch.diff"'
        task = described(tmp_path / "fix", {"task.toml": hook})
        assert (task.records_patch, task.workdir) == (True, "/src/app")

    def test_a_hook_that_writes_its_patch_elsewhere_does_not_count(self, tmp_path):
        hook = '[[verifier.collect]]\ncommand = "git diff > /logs/agent/model_patch.diff"'
        assert not described(tmp_path / "fix", {"task.toml": hook}).records_patch

    def test_older_spellings_and_free_metadata_are_not_typos(self, tmp_path):
        toml = 'version = "1.0"\n[metadata]\nlanguag = "go"\n[environment]\nmemory = "2G"\n'
        with pytest.warns(DeprecationWarning, match="memory"):
            assert described(tmp_path / "fix", {"task.toml": toml}).environments["agent"].memory_mb == 2048

    @pytest.mark.parametrize(
        ("changes", "said"),
        [
            ({"task.toml": None, "Task.toml": ""}, "There is Task.toml, but letter case matters."),
            ({"environment/Dockerfile": None, "environment/dockerfile": ""}, "There is dockerfile, but letter case"),
            ({"instruction.md": None}, "instruction.md"),
            ({"instruction.md": "Fix it.".encode("utf-16")}, "not UTF-8"),
            ({"tests/test.sh": None}, "tests/test.sh"),
            ({"environment/docker-compose.yaml": ""}, "environment/docker-compose.yaml. Compose tasks are not"),
            ({"task.toml": '[[verifier.collect]]\ncommand = "true"\nservice = "db"'}, "Compose service db"),
            ({"task.toml": '[environment]\nos = "windows"', "tests/test.bat": ""}, "Windows tasks are not supported"),
            ({"task.toml": "[agent]\ntimeout_secs = 5"}, '"agent.timeout_secs". Did you mean "timeout_sec"?'),
            ({"task.toml": "[agent]\ntimeout = 5"}, '"agent.timeout". Did you mean "timeout_sec"?'),
            ({"task.toml": "[environment]\nmemory = 512"}, '"environment.memory". Did you mean "memory_mb"?'),
            ({"task.toml": '[agent]\ntimeout_sec = "inf"'}, "agent.timeout_sec = inf is out of range"),
            ({"task.toml": "[metadata]\ndate = 0001-01-01T00:00:00+03:00"}, "is not a date"),
            ({"task.toml": "[enviroment]\ncpus = 2"}, '"enviroment". Did you mean "environment"?'),
            ({"task.toml": '[environment]\ncpus = "many"'}, "environment.cpus"),
            ({"task.toml": "[environment]\nmemory_mb = -1"}, "memory_mb"),
            ({"task.toml": '[environment]\ndocker_image = "a\\nRUN b"'}, "not the name of an image"),
            ({"task.toml": '[verifier.env]\nKEY = "${KEY}"'}, '"${KEY:-default}"'),
            ({"task.toml": "\n[agent\n"}, "line 2"),
        ],
    )
    @pytest.mark.filterwarnings("ignore:The .memory. field")
    def test_a_refusal_names_its_cause_and_no_path_of_the_store(self, tmp_path, changes, said):
        with pytest.raises(ProctorError, match=re.escape(said)) as refusal:
            described(tmp_path / "fix", changes)
        assert str(tmp_path) not in str(refusal.value)
