"""The API server, in raw JSON: building the official client's model objects costs more than the requests."""

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from proctor.api.errors import ProctorError
from proctor.api.model import Json
from proctor.clients.http import TIMEOUT, ApiError, bearer, check

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
# Each call under way is a TLS connection, and the API server answers a flood with 429.
CALLS_AT_ONCE = 32


@dataclass(frozen=True)
class Login:
    url: str
    tls: ssl.SSLContext
    authorization: Callable[[], Awaitable[str | None]]
    namespace: str = "default"
    proxy: str | None = None
    server_name: str | None = None

    @classmethod
    def of_pod(cls) -> "Login":
        async def token() -> str:
            return bearer(ACCOUNT / "token")

        host, port = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        tls = ssl.create_default_context(cafile=ACCOUNT / "ca.crt")
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # not every cluster's own certificates would pass
        return cls(str(URL.build(scheme="https", host=host, port=port)), tls, token)

    @classmethod
    async def of_kubeconfig(cls, context: str | None) -> "Login":
        # A quarter of a runner's start would go to these imports.
        from kubernetes.aio import client, config
        from kubernetes.aio.client.rest import RESTClientObject

        known, files = client.Configuration(), os.environ.get("KUBECONFIG") or "~/.kube/config"
        known.disable_strict_ssl_verification = True  # as above
        try:
            loader = await config.load_kube_config(files, context, known)  # type: ignore[no-untyped-call]
        except config.ConfigException as error:
            raise ProctorError(f"Cannot use the kubeconfig {files}: {error}") from error

        async def token() -> str | None:
            # A cloud's token lasts minutes. The library can renew it, but never does so by itself.
            if hasattr(loader, "exec_plugin_expiry"):
                await loader.load_from_exec_plugin()
            return getattr(loader, "token", None)

        return cls(
            known.host,
            RESTClientObject(known).ssl_context,
            token,
            loader.current_context["context"].get("namespace", "default"),
            known.proxy,
            known.tls_server_name,
        )


class Kube:
    def __init__(self, session: aiohttp.ClientSession, login: Login) -> None:
        self._session, self._login = session, login
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)
        self.namespace = login.namespace
        """The one that the kubeconfig's context names."""

    @classmethod
    @contextlib.asynccontextmanager
    async def connect(cls, context: str | None = None, *, in_cluster: bool = False) -> AsyncIterator["Kube"]:
        login = Login.of_pod() if in_cluster else await Login.of_kubeconfig(context)
        connector = aiohttp.TCPConnector(ssl=login.tls, limit=0)
        # One event of a watch is one line, and can be as large as an object.
        async with aiohttp.ClientSession(connector=connector, timeout=TIMEOUT, read_bufsize=2**21) as session:
            yield cls(session, login)

    @contextlib.asynccontextmanager
    async def stream(self, method: str, path: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        login, headers = self._login, options.pop("headers", {})
        if token := await login.authorization():
            headers["Authorization"] = token
        options |= {"headers": headers, "proxy": login.proxy, "server_hostname": login.server_name}
        async with self._session.request(method, login.url + path, **options) as response:
            await check(response)
            yield response

    async def call(self, method: str, path: str, body: Any = None, **query: str) -> Json:
        headers = {"Content-Type": "application/merge-patch+json"} if method == "PATCH" else {}
        async with self._turns, self.stream(method, path, json=body, params=query, headers=headers) as response:
            answer: Json = await response.json()
            return answer

    async def find(self, path: str) -> Json | None:
        return await self._unless((404,), "GET", path)

    async def create(self, collection: str, body: Json) -> None:
        """Create an object, unless one of its name exists."""
        await self._unless((409,), "POST", collection, body)

    async def apply(self, collection: str, body: Json) -> Json:
        """Create an object, or make the one of its name say this."""
        query, headers = {"fieldManager": "proctor", "force": "true"}, {"Content-Type": "application/apply-patch+yaml"}
        path = f"{collection}/{body['metadata']['name']}"
        async with self.stream("PATCH", path, json=body, params=query, headers=headers) as response:
            answer: Json = await response.json()
            return answer

    async def items(self, collection: str, **query: str) -> list[Json]:
        return list((await self.call("GET", collection, **query))["items"])

    async def delete(self, path: str, uid: str | None = None, *, at_once: bool = False) -> None:
        """Delete an object, unless it is gone or another has taken its name."""
        options = {"preconditions": {"uid": uid}, "gracePeriodSeconds": 0 if at_once else None}
        await self._unless((404, 409), "DELETE", path, options)

    async def _unless(self, expected: tuple[int, ...], method: str, path: str, body: Json | None = None) -> Json | None:
        try:
            return await self.call(method, path, body)
        except ApiError as error:
            if error.status in expected:
                return None
            raise
