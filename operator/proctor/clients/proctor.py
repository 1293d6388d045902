"""An installation of Proctor, as a user reaches it: through the API server, with their own credentials."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import IO
from urllib.parse import quote

import aiohttp
import tenacity

from proctor.api import names
from proctor.api.competition import Act, Decision, Request
from proctor.api.dataset import Dataset, DatasetSpec
from proctor.api.leaderboard import Leaderboard
from proctor.api.ledger import Results
from proctor.api.model import Json
from proctor.api.record import Logs, Record
from proctor.api.run import Agent, EvaluationRun
from proctor.api.tasks import BuildReport, Catalog, Digests, Image
from proctor.clients.http import ApiError, is_passing
from proctor.clients.kube import Kube
from proctor.clients.watch import event_of

# The store answers an upload once it has hashed and checked it.
SLOW = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=1800)
BACKUP = f"{names.STORE_API}/backups/store/proxy"

# Long enough for the store to restart, and short enough for a person who has the wrong cluster.
briefly = tenacity.retry(
    retry=tenacity.retry_if_exception(is_passing),
    wait=tenacity.wait_fixed(1),
    stop=tenacity.stop_after_delay(45),
    reraise=True,
)


class Proctor:
    def __init__(self, kube: Kube, namespace: str) -> None:
        self.kube, self.namespace = kube, namespace
        self._own = f"{names.STORE_API}{names.in_namespace(namespace)}"
        self.datasets, self.own_tasks = Library(self, names.STORE_API), Library(self, self._own)

    async def dataset(self, name: str) -> Dataset | None:
        found = await self.kube.find(f"{names.DATASETS}/{name}")
        return Dataset.model_validate(found) if found else None

    async def apply_dataset(self, name: str, spec: DatasetSpec) -> int:
        """Returns its generation."""
        body = names.resource("Dataset", {"name": name}, spec.model_dump(mode="json", exclude_defaults=True))
        return int((await self.kube.apply(names.DATASETS, body))["metadata"]["generation"])

    async def create_run(self, manifest: Json) -> EvaluationRun:
        return EvaluationRun.model_validate(await self.kube.call("POST", names.runs(self.namespace), manifest))

    @briefly
    async def run(self, name: str) -> EvaluationRun | None:
        found = await self.kube.find(f"{names.runs(self.namespace)}/{quote(name, safe='')}")
        return EvaluationRun.model_validate(found) if found else None

    async def versions(self, name: str) -> AsyncIterator[EvaluationRun]:
        """The run as it is now and after each change, until it is gone."""
        query = {"watch": "1", "fieldSelector": f"metadata.name={name}", "timeoutSeconds": "30"}
        while run := await self.run(name):
            yield run
            # Whatever ends a watch, reading the run again says whether it matters.
            with contextlib.suppress(ApiError, aiohttp.ClientError, TimeoutError):
                async with self.kube.stream("GET", names.runs(self.namespace), params=query) as response:
                    async for line in response.content:
                        if (event := event_of(line))["type"] not in ("ADDED", "MODIFIED"):
                            break
                        yield EvaluationRun.model_validate(event["object"])
            await asyncio.sleep(1)

    async def results(self, name: str) -> Results:
        return Results.model_validate(await self.get(self._of_run(name)))

    async def record(self, name: str) -> Record:
        return Record.model_validate(await self.get(f"{self._of_run(name)}/record"))

    async def logs(self, name: str, task: str | None = None, offsets: dict[str, int] | None = None) -> Logs:
        query = {"task": task, "offsets": json.dumps(offsets or {})} if task else {}
        return Logs.model_validate(await self.get(f"{self._of_run(name)}/log", **query))

    async def download(self, uid: str, target: IO[bytes]) -> None:
        await self.save(f"{self._of_run(uid)}/proxy", target)

    async def add_bundle(self, digest: str, archive: Path) -> None:
        await self.send(f"{self._own}/bundles/{digest}/proxy", archive)

    async def order_kit(self, agent: Agent) -> Image:
        return Image.model_validate(await self.kube.call("POST", f"{names.STORE_API}/kits", agent.to_json()))

    async def kit(self, key: str) -> BuildReport:
        return BuildReport.model_validate(await self.get(f"{names.STORE_API}/kits/{key}"))

    async def leaderboard(self, competition: str, *, public: bool) -> Leaderboard:
        query = {"public": "1"} if public else {}
        return Leaderboard.model_validate(
            await self.get(f"{self._own}/leaderboards/{quote(competition, safe='')}", **query)
        )

    async def decide(self, request: Request) -> Decision:
        path = f"{self._own}/choices" if request.act is Act.CHOOSE else f"{names.STORE_API}/decisions"
        return Decision.model_validate(await self.kube.call("POST", path, request.to_json()))

    @briefly
    async def get(self, path: str, **query: str) -> Json:
        return await self.kube.call("GET", path, **query)

    @briefly
    async def save(self, path: str, target: IO[bytes]) -> None:
        target.seek(0)
        target.truncate()
        async with self.kube.stream("GET", path, timeout=SLOW) as response:
            async for chunk in response.content.iter_any():
                target.write(chunk)
        target.seek(0)

    @briefly
    async def send(self, path: str, archive: Path) -> None:
        with archive.open("rb") as file:
            async with self.kube.stream("PUT", path, data=file, timeout=SLOW):
                pass

    def _of_run(self, name: str) -> str:
        return f"{self._own}/results/{quote(name, safe='')}"


class Library:
    """The organizers' tasks, or one namespace's."""

    def __init__(self, proctor: Proctor, path: str) -> None:
        self._proctor, self._path = proctor, path

    @briefly
    async def missing(self, digests: list[str]) -> list[str]:
        answer = await self._proctor.kube.call("POST", f"{self._path}/uploads", Digests(digests=digests).to_json())
        return Digests.model_validate(answer).digests

    async def upload(self, digest: str, archive: Path) -> None:
        await self._proctor.send(f"{self._path}/uploads/{digest}/proxy", archive)

    async def add_catalog(self, members: Digests) -> Catalog:
        return Catalog.model_validate(
            await self._proctor.kube.call("POST", f"{self._path}/catalogs", members.to_json())
        )

    async def catalog(self, digest: str) -> Catalog:
        return Catalog.model_validate(await self._proctor.get(f"{self._path}/catalogs/{digest}"))

    async def build_logs(self, digest: str) -> dict[str, str]:
        """Of the builds that failed, by image."""
        return await self._proctor.get(f"{self._path}/catalogs/{digest}/log")
