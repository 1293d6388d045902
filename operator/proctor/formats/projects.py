"""What the manifests in a task's image call the project under test."""

import ast
import configparser
import contextlib
import itertools
import json
import os
import re
import tomllib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from proctor.formats.metadata import NAME

# The result travels in a pod's termination message.
RESULT_BYTES = 2500
MANIFEST_BYTES, FOLDERS, ENTRIES, DEPTH = 2**20, 20_000, 10_000, 5
# What these hold is other people's, or made up, and is often named like a real dependency.
FOREIGN = re.compile(
    r"\..*|_*(node_modules|vendor(ed)?|third[-_]?party|external|deps|site-packages|venv|target|build|dist"
    r"|tests?|testdata|(test[-_]?)?fixtures?|examples?|samples?|demos?|docs?|templates?|bench(marks?|es)?)_*",
    re.IGNORECASE,
)


def named_in_image(root: Path, folders: Sequence[str]) -> list[str]:
    """`folders` are absolute paths in the image, which is mounted at `root` and is not trusted."""
    names = set[str]()
    for path in (path for folder in folders for path in _manifests(_resolve(root, folder), root)):
        kind, read = READERS[path.name]
        with contextlib.suppress(Exception), path.open("rb") as file:  # each parser fails in ways of its own
            found = read(file.read(MANIFEST_BYTES).decode("utf-8-sig", errors="replace"))
            names |= {f"{kind}:{each}" for each in found if isinstance(each, str) and _is_name(each)}
    # A Go project has all the modules below its path.
    return _fit({name for name in names if not (name.startswith("Go:") and names & {*_above(name)})})


def _resolve(root: Path, folder: str) -> Path | None:
    """Follows links as a process in the image would, to which `root` is the top."""
    here, left = root, deque(folder.split("/"))
    with contextlib.suppress(OSError, ValueError):
        for _ in range(255):
            if not left:
                return here
            if (part := left.popleft()) == "..":
                here = here if here == root else here.parent
            elif part not in ("", ".") and (here / part).is_symlink():
                target = os.readlink(here / part)
                left.extendleft(reversed(target.split("/")))
                here = root if target.startswith("/") else here
            else:
                here /= part
    return None


def _manifests(top: Path | None, root: Path) -> Iterator[Path]:
    # Below the image's own top lies all that is installed, which is not the project.
    waiting = deque([(top, 0 if top == root else DEPTH)] if top else [])
    for _ in range(FOLDERS):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        with contextlib.suppress(OSError, ValueError), os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in itertools.islice(listing, ENTRIES)}
            if "pyvenv.cfg" in entries or "conda-meta" in entries:
                continue
            for name, entry in entries.items():
                if name in READERS and entry.is_file(follow_symlinks=False):
                    yield folder / name
                elif (
                    depth
                    and entry.is_dir(follow_symlinks=False)
                    and "@" not in name[1:]
                    and not FOREIGN.fullmatch(name)
                ):
                    waiting.append((folder / name, depth - 1))


def _is_name(text: str) -> bool:
    return bool(NAME.fullmatch(text)) and "*" not in text


def _above(name: str) -> Iterator[str]:
    return (name[: slash.start()] for slash in re.finditer("/", name))


def _fit(names: set[str]) -> list[str]:
    """Replaces names by the longest prefixes that they share, since withholding too much is the lesser harm."""
    for pattern, least in ((r"[-_./:]", 2), (r".", 2), (r":", 1)):
        groups: dict[str, set[str]] = {}
        for name in names:
            for end in re.finditer(pattern, name.rstrip("*")):
                if end.end() > name.index(":") + least - 1:
                    groups.setdefault(name[: end.end()], set()).add(name)
        size = len(json.dumps(list(names)))
        for prefix in sorted(groups, key=lambda each: (-len(each), each)):
            if size <= RESULT_BYTES:
                return sorted(names)
            if len(groups[prefix]) >= least:
                covered = {name for name in names if name.startswith(prefix)}
                if len(covered) >= least:
                    names = names - covered | {f"{prefix}*"}
                    size += len(prefix) + 5 - sum(len(name) + 4 for name in covered)
    return sorted(names)


def _pyproject(text: str) -> list[Any]:
    document = tomllib.loads(text)
    tools = document.get("tool", {})
    flit = tools.get("flit", {}).get("metadata", {})
    return [document.get("project", {}).get("name"), tools.get("poetry", {}).get("name"), flit.get("module")]


def _setup_cfg(text: str) -> list[Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    return [parser["metadata"]["name"]]


def _setup_py(text: str) -> list[Any]:
    """It is read, and never run. The name is a literal, or a variable that is set to one."""
    calls = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)]
    calls = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] in ("setup", "dict")]
    names = []
    for value in (keyword.value for call in calls for keyword in call.keywords if keyword.arg == "name"):
        if isinstance(value, ast.Constant):
            names.append(value.value)
        elif isinstance(value, ast.Name):
            names += re.findall(rf"""^[ \t]*{value.id} *= *["']([^"']+)""", text, re.MULTILINE)
    return names


def _package_json(text: str) -> list[Any]:
    document = json.loads(text)
    # A private one is in no registry, and a stranger's package there may have its name.
    return [] if document.get("private") is True else [document["name"]]


def go_module(go_mod: str) -> str:
    """The path that it declares, or nothing."""
    found = re.search(r'^[ \t]*module[\s("`]+([^\s"`)]+)', go_mod, re.MULTILINE)
    return found[1] if found else ""


def _go_mod(text: str) -> list[Any]:
    return [re.sub(r"[/.]v[0-9]+$", "", path)] if (path := go_module(text)) else []


def _composer_json(text: str) -> list[Any]:
    document = json.loads(text)
    return [
        document.get("name"),
        *(name for name, to in (document.get("replace") or {}).items() if to == "self.version"),
    ]


def _pom(text: str) -> list[Any]:
    project = ElementTree.fromstring(text)
    group = (project.findtext("{*}groupId") or project.findtext("{*}parent/{*}groupId") or "$").strip()
    artifact = project.findtext("{*}artifactId", "").strip()
    return [artifact if "$" in group else f"{group}:{artifact}"]


READERS: dict[str, tuple[str, Callable[[str], list[Any]]]] = {
    "pyproject.toml": ("PyPI", _pyproject),
    "setup.cfg": ("PyPI", _setup_cfg),
    "setup.py": ("PyPI", _setup_py),
    "package.json": ("npm", _package_json),
    "go.mod": ("Go", _go_mod),
    "composer.json": ("Packagist", _composer_json),
    "Cargo.toml": ("Crates", lambda text: [tomllib.loads(text)["package"]["name"]]),
    "pom.xml": ("Maven", _pom),
}
