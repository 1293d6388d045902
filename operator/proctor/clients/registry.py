"""One repository of an OCI registry: as much of the distribution API as adding a layer to an image takes."""

import json
import re
from pathlib import Path
from typing import Any

import aiohttp
from yarl import URL

from proctor.api.model import Json, digest_of
from proctor.api.settings import RegistrySettings
from proctor.clients.http import ApiError, check

CREDENTIALS = "/etc/registry/.dockerconfigjson"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"


class Repository:
    def __init__(self, session: aiohttp.ClientSession, settings: RegistrySettings, credentials: Path) -> None:
        self._session, self._credentials, self.name = session, credentials, settings.repository
        self._host, _, self._path = settings.repository.partition("/")
        api = "registry-1.docker.io" if self._host == "docker.io" else self._host
        self._base = URL(f"{'http' if self._host in settings.plain_http else 'https'}://{api}/v2/{self._path}/")
        self._headers: dict[str, str] = {}

    async def manifest(self, digest: str) -> Json:
        found: Json = json.loads((await self._request("GET", f"manifests/{digest}", Accept=MANIFEST))[0])
        return found

    async def blob(self, digest: str) -> bytes:
        return (await self._request("GET", f"blobs/{digest}"))[0]

    async def put_blob(self, content: bytes) -> Json:
        """Returns the part of a descriptor that names it."""
        digest = digest_of(content)
        try:
            await self._request("HEAD", f"blobs/{digest}")
        except ApiError as error:
            if error.status != 404:
                raise
            _, location = await self._request("POST", "blobs/uploads/")
            await self._request("PUT", URL(location).update_query(digest=digest), content)
        return {"digest": digest, "size": len(content)}

    async def put_manifest(self, manifest: Json) -> str:
        content = json.dumps(manifest).encode()
        digest = digest_of(content)
        # Registries collect what has no tag.
        tag = f"run-{digest.removeprefix('sha256:')[:32]}"
        await self._request("PUT", f"manifests/{tag}", content, **{"Content-Type": MANIFEST})
        return digest

    async def _request(self, method: str, where: str | URL, data: Any = None, **headers: str) -> tuple[bytes, str]:
        url = self._base.join(URL(where))
        for is_last in (False, True):
            async with self._session.request(method, url, data=data, headers=headers | self._headers) as response:
                if response.status == 403:  # as ECR refuses an expired password; the next request logs in anew
                    self._headers = {}
                if response.status != 401 or is_last:
                    await check(response)
                    return await response.read(), response.headers.get("Location", "")
                await self._log_in(response.headers.get("WWW-Authenticate", ""))
        raise AssertionError

    async def _log_in(self, challenge: str) -> None:
        # Read each time: some clouds' passwords last hours, and are renewed in the Secret.
        entry = json.loads(self._credentials.read_bytes())["auths"].get(self._host, {})
        self._headers = {"Authorization": f"Basic {entry['auth']}"} if "auth" in entry else {}
        if challenge.lower().startswith("bearer "):
            offer = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
            query = {"service": offer.get("service", ""), "scope": f"repository:{self._path}:pull,push"}
            async with self._session.get(offer["realm"], params=query, headers=self._headers) as response:
                await check(response)
                grant = await response.json(content_type=None)
            self._headers = {"Authorization": f"Bearer {grant.get('token') or grant['access_token']}"}
