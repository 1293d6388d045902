"""Gives a task's image the command server and the agent, inside the registry.

Nothing is pulled or rebuilt, a pod needs no init container, and an upgrade of Proctor leaves the tasks' images alone.
"""

import asyncio
import gzip
import json
from collections.abc import Sequence
from pathlib import Path

from proctor.api.model import Json, digest_of
from proctor.api.plan import Launchable
from proctor.api.tasks import Image
from proctor.clients.http import ApiError
from proctor.clients.registry import Repository

LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
KNOWN_IMAGES = 20_000


class LostImageError(Exception):
    """The registry no longer has an image that was built."""

    def __init__(self, image: Image) -> None:
        self.image = image


class Composer:
    def __init__(self, repository: Repository, sandbox_layer: Path) -> None:
        self._repository = repository
        self._layer_file = sandbox_layer
        self._layer: tuple[Json, str] | None = None
        self._known: dict[tuple[str | None, str | None], Launchable] = {}
        self._turns = asyncio.Semaphore(8)

    async def compose(self, images: Sequence[Image], kit: Image | None = None) -> dict[str, Launchable]:
        """By the images' keys."""
        if self._layer is None:
            content = self._layer_file.read_bytes()
            packed = await asyncio.to_thread(gzip.compress, content, 1, mtime=0)
            self._layer = {"mediaType": LAYER} | await self._repository.put_blob(packed), digest_of(content)
        if len(self._known) > KNOWN_IMAGES:
            self._known.clear()
        under = await self._read(kit) if kit else None
        found = await asyncio.gather(
            *(self._one(image, kit, under, *self._layer) for image in images), return_exceptions=True
        )
        if errors := [error for error in found if isinstance(error, Exception)]:
            raise ExceptionGroup("Images could not be composed", errors)
        return {image.key: each for image, each in zip(images, found, strict=True) if isinstance(each, Launchable)}

    async def _one(
        self, image: Image, kit: Image | None, under: tuple[Json, Json] | None, layer: Json, diff_id: str
    ) -> Launchable:
        key = image.digest, kit.digest if kit else None
        if known := self._known.get(key):
            return known
        async with self._turns:
            manifest, config = await self._read(image)
            # A node unpacks a layer once for each stack beneath it. At the bottom, the agent is unpacked only once.
            manifest["layers"] = [*(under[0]["layers"] if under else ()), *manifest["layers"], layer]
            config["rootfs"]["diff_ids"] = [
                *(under[1]["rootfs"]["diff_ids"] if under else ()),
                *config["rootfs"]["diff_ids"],
                diff_id,
            ]
            config.pop("history", None)  # it can quote the steps that removed a solution
            manifest["config"] |= await self._repository.put_blob(json.dumps(config).encode())
            composed = await self._repository.put_manifest(manifest)
        own = config.get("config") or {}
        self._known[key] = known = Launchable(
            reference=f"{self._repository.name}@{composed}",
            source=str(image.digest),
            user=own.get("User") or "",
            home=dict(entry.partition("=")[::2] for entry in own.get("Env") or []).get("HOME"),
            entrypoint=own.get("Entrypoint") or [],
            command=own.get("Cmd") or [],
        )
        return known

    async def _read(self, image: Image) -> tuple[Json, Json]:
        try:
            manifest = await self._repository.manifest(str(image.digest))
            return manifest, json.loads(await self._repository.blob(manifest["config"]["digest"]))
        except ApiError as error:
            raise LostImageError(image) if error.status == 404 else error from None
