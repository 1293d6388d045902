"""Finds the tasks in a user's folder, and reads each as people really save it."""

import codecs
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from proctor.api.errors import ProctorError
from proctor.api.tasks import Label
from proctor.formats import archive

LITTER = {".DS_Store", "__MACOSX", "Thumbs.db"}
# Harbor or a shell reads these, and a BOM or a CR in one fails the task. Any other file may be a test's exact data.
PLAIN_TEXT = [
    f"{step}{name}"
    for step in ("", "steps/*/")
    for name in ("instruction.md", "tests/test.sh", "tests/Dockerfile", "solution/solve.sh", "workdir/setup.sh")
] + ["task.toml", "environment/Dockerfile"]
SEARCH_DEPTH = 4


def find_tasks(root: Path) -> list[Path]:
    if not root.is_dir():
        raise ProctorError(f"{root} is not a folder.")
    if found := list(_search(root.resolve(), SEARCH_DEPTH)):
        return found
    raise ProctorError(f"{root} holds no Harbor task: there is no task.toml within {SEARCH_DEPTH} folders of it.")


def _search(folder: Path, depth: int) -> Iterator[Path]:
    children = sorted(child for child in folder.iterdir() if child.name not in LITTER and child.name[0] != ".")
    # Half a task is reported, not skipped: skipping would change what the score is out of.
    if {child.name.lower() for child in children} & {"task.toml", "instruction.md"}:
        yield folder
    elif depth:
        for child in filter(Path.is_dir, children):
            yield from _search(child, depth - 1)


def label(folder: Path) -> Label:
    """Read without Harbor, which is slow to import. The store finds what is wrong with a task."""
    try:
        config = tomllib.loads((folder / "task.toml").read_text("utf-8-sig"))
        name = config.get("task", {}).get("name", folder.name)
        return Label(name=name, folder=folder.name, language=language_of(config.get("metadata", {})))
    except (OSError, ValueError, AttributeError, RecursionError):
        return Label(name=folder.name, folder=folder.name)


def language_of(metadata: Mapping[str, Any]) -> str | None:
    """A task that lists several has none."""
    match next((value for key, value in metadata.items() if key.lower() == "language"), None):
        case str(language) | [str(language)]:
            return language.strip().lower() or None
    return None


def task_entries(folder: Path) -> list[archive.Entry]:
    """The task's files, under its folder's name, which is the task's name unless task.toml gives one."""
    entries: list[archive.Entry] = []
    size = 0
    for name, path in archive.walk(folder):
        parts = PurePosixPath(name).parts
        if parts[0] == ".git" or LITTER.intersection(parts) or _is_resource_fork(path):
            continue
        size += path.lstat().st_size
        if size > archive.TASK.bytes or len(entries) >= archive.TASK.entries:
            raise ProctorError(f"It holds more than {archive.TASK.bytes // 2**20} MiB or {archive.TASK.entries} files.")
        is_text = len(parts) <= 4 and any(PurePosixPath("/", name).match(f"/{pattern}") for pattern in PLAIN_TEXT)
        content = _plain(path) if is_text and path.is_file() else path
        entries.append((f"{folder.name}/{name}", content))
    return entries


def other_case(folder: Path, name: str) -> str:
    others = (str(other.relative_to(folder)) for other in folder.glob(name, case_sensitive=False))
    return "".join(f" There is {other}, but letter case matters." for other in others if other != name)


def _is_resource_fork(path: Path) -> bool:
    return path.name.startswith("._") and path.with_name(path.name[2:] or "_").exists()


def _plain(path: Path) -> bytes:
    """A file that was not saved with CRLF keeps what it has, such as a patch for a source file that was."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    return content.replace(b"\r\n", b"\n") if content.partition(b"\n")[0].endswith(b"\r") else content
