"""The Go module proxy. Its only time is the commit's, which can show that a version is late, but not that it is not."""

import contextlib
import re
from dataclasses import replace
from datetime import datetime

from proctor.formats.projects import go_module
from proctor.gateway.registries.upstream import AbsentError
from proctor.gateway.registries.visibility import Sight, is_vetted, moment, unvetted
from proctor.gateway.registries.visit import JSON, Answer, Visit, dump, load, those

# No branch, tag or commit: the proxy would look each up in the repository as it is today.
VERSION = r"v[0-9]+\.[0-9]+\.[0-9]+(?:-[0-9A-Za-z.-]{1,200})?(?:\+incompatible)?"
MODULE = r"[a-z0-9-]+(?:\.[a-z0-9-]+)+(?:/[\w~-][\w.~+-]*)*"
PATH = re.compile(rf"({MODULE})/(?:(@latest|@v/list)|@v/({VERSION})\.(info|mod|zip))", re.ASCII)


async def serve(visit: Visit) -> Answer:
    # The checksum database does not match, and so is not served: a look-up in it takes any path to its server.
    if not (asked := PATH.fullmatch(re.sub(r"!([a-z])", lambda letter: letter[1].upper(), visit.path))):
        raise visit.unknown()
    path, query, version, extension = asked.groups()
    module = Module(visit, path)
    module.sight.require(None)
    if query:
        paths = visit.view.vetted and [package.partition("@")[0] for package in visit.view.vetted]
        if not is_vetted(visit.view.model_copy(update={"vetted": paths}), f"Go:{path}"):
            raise unvetted(f"Go:{path}")
        return await (module.latest() if query == "@latest" else module.versions())
    if not is_vetted(visit.view, package := f"Go:{path}@{version}"):
        raise unvetted(package)
    await module.require(version)
    answer = (
        await module.describe(version) if extension == "info" else Answer(visit.source(module.file(version, extension)))
    )
    return replace(answer, package=package)


class Module:
    def __init__(self, visit: Visit, path: str) -> None:
        self._visit, self._path, self.sight = visit, path, _sight(visit, path)

    def file(self, version: str, extension: str) -> str:
        return self._at(f"@v/{version}.{extension}")

    async def versions(self) -> Answer:
        shown = await those(await self._visit.listing(self._at("@v/list"), _versions), self._shows)
        # No version is called "list", so this vets the path alone.
        return Answer([f"{version}\n".encode() for version in shown], "text/plain", f"Go:{self._path}@list")

    async def latest(self) -> Answer:
        """Asked for when the list is empty. The head of the branch moves on, so a vetted commit may stand in for it."""
        head, _ = await self._visit.listing(self._at("@latest"), _info)
        own = f"Go:{self._path}@"
        vetted = (package.removeprefix(own) for package in self._visit.view.vetted or () if package.startswith(own))
        for version in (head, *sorted(vetted, reverse=True)):
            if re.fullmatch(VERSION, version) and await self._shows(version):
                await self.require(version)
                return replace(await self.describe(version), package=own + version)
        raise self.sight.absence()

    async def describe(self, version: str) -> Answer:
        resolved, time = await self._info(version)
        return Answer([dump({"Version": resolved} | ({"Time": time.isoformat()} if time else {}))], JSON)

    async def require(self, version: str) -> None:
        if not await self._shows(version):
            raise self.sight.absence()
        if (
            self._visit.view.projects
        ):  # a fork, or another address of the same repository, still calls itself the project
            declared = await self._visit.upstream.read(self._visit.source(self.file(version, "mod")), _declared)
            _sight(self._visit, declared).require(None)

    async def _shows(self, version: str) -> bool:
        if not is_vetted(self._visit.view, f"Go:{self._path}@{version}"):
            return False
        if not self.sight.date:
            return True
        with contextlib.suppress(AbsentError):
            return self.sight.shows((await self._info(version))[1])
        return False

    async def _info(self, version: str) -> tuple[str, datetime | None]:
        resolved, time = await self._visit.upstream.read(self._visit.source(self.file(version, "info")), _info)
        if resolved not in (version, f"{version}+incompatible"):  # a branch that is named like a version
            raise self.sight.absence()
        return resolved, time

    def _at(self, rest: str) -> str:
        return self._visit.at(re.sub(r"[A-Z]", lambda letter: f"!{letter[0].lower()}", f"{self._path}/{rest}"))


def _sight(visit: Visit, path: str) -> Sight:
    """A project has all the modules below its path, /v2 among them. Metadata may name it without its host."""
    parts = [re.sub(r"\.(v[0-9]+|git)$", "", part) for part in path.split("/")]
    above = ("/".join(parts[start:end]) for start in (0, 1) for end in range(1 + 2 * start, len(parts) + 1))
    return Sight(visit.view, visit.registry.kind, path, above)


def _versions(content: bytes, _url: str) -> list[str]:
    return re.findall(rf"^{VERSION}(?!\S)", content.decode(), re.MULTILINE)


def _info(content: bytes, _url: str) -> tuple[str, datetime | None]:
    info = load(content)
    return str(info["Version"]), moment(info.get("Time"))


def _declared(content: bytes, _url: str) -> str:
    return go_module(content.decode(errors="replace"))
