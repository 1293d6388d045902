"""A task's date, and the names of its project."""

import json
import os
from datetime import UTC, date, datetime
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from proctor.api.errors import ProctorError
from proctor.formats.metadata import date_of, named_in_metadata
from proctor.formats.projects import named_in_image


def image(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    "value",
    [
        *(date(2026, 3, 14), datetime(2026, 3, 14, tzinfo=UTC), "2026-03-14", " 2026-03-14T03:00:00+03:00", 20260314),
        *("2026-03-14 00:00:00 UTC", "2026/3/14", "14.03.2026", "14/03/2026", "03/14/2026", "March 14th, 2026"),
        *("14 Mar 2026", "Sat, 14 Mar 2026 00:00:00 GMT", "Sat Mar 14 01:00:00 2026 +0100", 1773446400, 1773446400000),
    ],
)
def test_dates_as_people_write_them(value: object) -> None:
    assert date_of({"Created_At": value}) == datetime(2026, 3, 14, tzinfo=UTC)


@pytest.mark.parametrize(
    "value", ["03/04/2026", "soon", "2026", "2026-02-30", True, ["2026-03-14"], "0001-01-01T00:00+01:00"]
)
def test_an_unclear_date_is_an_error(value: object) -> None:
    with pytest.raises(ProctorError, match=r"metadata\.date"):
        date_of({"date": value})


def test_a_change_is_dated_by_its_start() -> None:
    assert date_of({"merged_at": "2026-03-14", "createdAt": "2026-03-01", "date": ""}) == datetime(
        2026, 3, 1, tzinfo=UTC
    )


def test_the_challenges_tasks_say_nothing() -> None:
    metadata = {"task_id": "py-009", "difficulty": "easy", "category": "x", "language": "python", "kind": "contest"}
    assert (date_of(metadata), named_in_metadata(metadata)) == (None, [])


@pytest.mark.parametrize(
    "value",
    [
        "https://code.test/acme/tool.git",
        "git@code.test:acme/tool",
        "code.test/acme/tool/",
        "https://code.test/acme/tool/pull/1",
    ],
)
def test_a_repositorys_address(value: str) -> None:
    assert named_in_metadata({"repoUrl": value}) == ["*:acme/tool", "*:tool", "Go:code.test/acme/tool"]


def test_names_in_metadata() -> None:
    metadata = {"Repo": "acme__tool", "projects": ["pypi:a, b", "@s/c", "Maven:g:d", 3, "some words", "*"]}
    assert named_in_metadata(metadata) == ["*:acme/tool", "*:b", "*:tool", "Maven:g:d", "PyPI:a", "npm:@s/c"]


def test_a_monorepo_is_named_by_all_its_members_and_by_no_dependency(tmp_path: Path) -> None:
    files = {
        "pyproject.toml": '[project]\nname = "a"',
        "py/poetry/pyproject.toml": '[tool.poetry]\nname = "b"',
        "py/setup.cfg": "[metadata]\nname = c",
        "py/setup.py": 'NAME = "d"\nsetup(ext_modules=[Extension(name="no")], name=NAME)',
        "package.json": '{"name": "no", "private": true}',
        "packages/e/package.json": '\ufeff{"name": "@s/e"}',
        "go.mod": "// note\nmodule code.test/f/v2 // note\n",
        "sub/go.mod": "module code.test/f/sub",
        "composer.json": '{"name": "v/g", "replace": {"v/h": "self.version", "v/no": "*"}}',
        "crates/i/Cargo.toml": '[package]\nname = "i"',
        "pom.xml": '<project xmlns="x"><parent><groupId>g</groupId></parent><artifactId>j</artifactId></project>',
        **dict.fromkeys(
            ("node_modules/x/package.json", "tests/x/package.json", "env/x/package.json"), '{"name": "no"}'
        ),
        "env/pyvenv.cfg": "",
    }
    image(tmp_path / "testbed", files)
    assert named_in_image(tmp_path, ["/testbed", "/absent", "/"]) == [
        *("Crates:i", "Go:code.test/f", "Maven:g:j", "Packagist:v/g", "Packagist:v/h"),
        *("PyPI:a", "PyPI:b", "PyPI:c", "PyPI:d", "npm:@s/e"),
    ]


def test_links_stay_inside_and_bad_content_is_passed_over(tmp_path: Path) -> None:
    outside = image(tmp_path / "outside", {"package.json": '{"name": "no"}'})
    bad = {
        "app/a/package.json": "[" * 10**5,
        "app/pom.xml": "<",
        "app/setup.py": "\0",
        "app/composer.json": '{"name": 1}',
    }
    root = image(tmp_path / "root", bad | {"app/go.mod": "module code.test/a", "app/b/package.json": '{"name": "a*"}'})
    os.mkfifo(root / "app/Cargo.toml")
    links = {
        "work": "/app",
        "out": outside,
        "loop": "loop",
        "app/out": outside,
        "app/package.json": outside / "package.json",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert named_in_image(root, ["/work", "/out", "/../outside", "/loop", "/\0"]) == ["Go:code.test/a"]


@pytest.mark.parametrize("form", ["@acme/plugin-{:x}", "p{:x}"])
def test_many_names_become_prefixes(tmp_path: Path, form: str) -> None:
    names = [form.format(index * 7919) for index in range(1500)] + ["lone"]
    image(tmp_path, {f"app/{index}/package.json": json.dumps({"name": name}) for index, name in enumerate(names)})
    found = named_in_image(tmp_path, ["/app"])
    assert len(json.dumps(found)) <= 2500 and "npm:lone" in found
    assert all(any(fnmatchcase(f"npm:{name}", pattern) for pattern in found) for name in names)
