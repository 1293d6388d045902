"""The store, as Proctor's own parts call it. Each call waits for as long as the store is away."""

import contextlib
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import aiohttp

from proctor.api.allow_list import Rule, Rules
from proctor.api.competition import Attempts, Check, Checks, Rulebook
from proctor.api.ledger import ModelNews, Outcome, Progress, Roles, Try, Uids
from proctor.api.model import Model
from proctor.api.names import STORE_TOKEN
from proctor.api.plan import Admission, Bundle, Plan
from proctor.api.resource import Cause
from proctor.api.tasks import BuildQueue, BuildReport, Catalog, Digests, History, Image, Images
from proctor.clients.http import TIMEOUT, ApiError, bearer, check, patiently


class StoreClient:
    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls, url: str) -> AsyncIterator["StoreClient"]:
        async with aiohttp.ClientSession(url, timeout=TIMEOUT, connector=aiohttp.TCPConnector(limit=0)) as session:
            yield cls(session)

    async def catalog(self, digest: str, scope: str = "") -> Catalog | None:
        return await self._find(f"/catalogs/{digest}?scope={scope}", Catalog)

    async def bundle(self, digest: str, scope: str) -> Bundle | None:
        return await self._find(f"/bundles/{digest}?scope={quote(scope)}", Bundle)

    async def history(self, tasks: list[str]) -> History:
        return History.model_validate_json(await self._call("POST", "/history", Digests(digests=tasks)))

    async def images(self, keys: list[str]) -> list[Image]:
        return Images.model_validate_json(await self._call("POST", "/images", Digests(digests=keys))).images

    async def order(self, images: Sequence[Image], *, lost: bool = False) -> None:
        """Have each built that is not. With `lost`, these were built and the registry no longer has them."""
        await self._call("POST", f"/images/{'lost' if lost else 'wanted'}", Images(images=list(images)))

    async def allow(self, rules: list[Rule]) -> None:
        await self._call("PUT", "/allowed", Rules(rules=rules))

    async def allowed_on_hidden(self, at: datetime | None) -> list[Rule]:
        return Rules.model_validate_json(
            await self._call("GET", f"/allowed?at={quote(at.isoformat()) if at else ''}")
        ).rules

    async def checks(self, digest: str) -> list[Check]:
        return Checks.model_validate_json(await self._call("GET", f"/checks/{digest}")).checks

    async def keep(self, book: Rulebook) -> Rulebook:
        return Rulebook.model_validate_json(await self._call("PUT", f"/competitions/{book.name}", book))

    async def attempts(self, competition: str, team: str = "") -> Attempts:
        return Attempts.model_validate_json(
            await self._call("GET", f"/competitions/{competition}/attempts?team={quote(team)}")
        )

    async def builds(self) -> AsyncIterator[BuildQueue]:
        seen = 0
        while True:
            queue = BuildQueue.model_validate_json(await self._call("GET", f"/builds?after={seen}"))
            seen = queue.version
            yield queue

    async def report_build(self, report: BuildReport) -> None:
        await self._call("POST", "/builds", report)

    async def context(self, key: str, target: Path) -> None:
        await self._download(f"/contexts/{key}", target)

    async def unfinished(self) -> list[str]:
        return Uids.model_validate_json(await self._call("GET", "/runs")).uids

    async def admit(self, admission: Admission) -> None:
        await self._call("PUT", f"/runs/{admission.uid}", admission)

    async def admission(self, uid: str) -> Admission | None:
        return await self._find(f"/runs/{uid}", Admission)

    async def fix_plan(self, plan: Plan) -> None:
        await self._call("PUT", f"/runs/{plan.admission.uid}/plan", plan)

    async def plan(self, uid: str) -> Plan | None:
        return await self._find(f"/runs/{uid}/plan", Plan)

    async def progress(self, uid: str, after: int = 0) -> Progress:
        """Waits a while for a version other than `after`."""
        return Progress.model_validate_json(await self._call("GET", f"/runs/{uid}/progress?after={after}"))

    async def start(self, uid: str) -> None:
        await self._call("POST", f"/runs/{uid}/start")

    async def tell(self, uid: str, news: ModelNews) -> None:
        await self._call("POST", f"/runs/{uid}/model", news)

    async def close(self, uid: str, outcome: Outcome) -> Progress:
        """The answer has the outcome that stands, which is the first that the run was given."""
        return Progress.model_validate_json(await self._call("POST", f"/runs/{uid}/close", outcome))

    async def join(self, uid: str) -> None:
        await self._call("POST", f"/runs/{uid}/join")

    async def abort(self, uid: str, cause: Cause) -> None:
        await self._call("POST", f"/runs/{uid}/abort", cause)

    async def claim(self, uid: str, current: Try, roles: list[str]) -> None:
        await self._call("POST", f"{_try(uid, current)}/claim", Roles(roles=roles))

    async def end_agent(self, uid: str, current: Try) -> None:
        await self._call("POST", f"{_try(uid, current)}/thought")

    async def fault(self, uid: str, current: Try, cause: Cause) -> None:
        await self._call("POST", f"{_try(uid, current)}/fault", cause)

    async def download(self, uid: str, current: Try, what: str, target: Path) -> None:
        """`what` is `task`, `code` or `handover`."""
        await self._download(f"{_try(uid, current)}/{what}", target)

    @patiently
    async def upload(self, uid: str, current: Try, what: str, source: Path) -> None:
        """`what` is `handover` or `result`."""
        with source.open("rb") as file:
            async with self._request("PUT", f"{_try(uid, current)}/{what}", data=file):
                pass

    async def _find[Found: Model](self, path: str, model: type[Found]) -> Found | None:
        try:
            return model.model_validate_json(await self._call("GET", path))
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    @patiently
    async def _call(self, method: str, path: str, body: Model | None = None) -> bytes:
        async with self._request(method, path, data=body.model_dump_json() if body else None) as response:
            return await response.read()

    @patiently
    async def _download(self, path: str, target: Path) -> None:
        async with self._request("GET", path) as response:
            with target.open("wb") as file:
                async for chunk in response.content.iter_any():
                    file.write(chunk)

    @contextlib.asynccontextmanager
    async def _request(self, method: str, path: str, data: Any = None) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = {"Authorization": bearer(Path(STORE_TOKEN))}
        async with self._session.request(method, path, data=data, headers=headers) as response:
            await check(response)
            yield response


def _try(uid: str, current: Try) -> str:
    return f"/runs/{uid}/trials/{current.index}/{current.retry}/{current.turn}"
