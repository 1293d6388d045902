"""A live copy of a collection, by list and watch."""

import asyncio
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from proctor.api.model import Json
from proctor.clients.http import patiently
from proctor.clients.kube import Kube


def event_of(line: bytes) -> Json:
    """A stream that breaks off ends in half a line."""
    event: Json = from_json(line) if line.endswith(b"\n") else {"type": "ERROR"}
    return event


class Watch[View]:
    """Holds a small view of each object, by its UID, and reports each view that changes or goes."""

    def __init__(
        self,
        kube: Kube,
        path: str,
        view: Callable[[Json], View],
        on_change: Callable[[View, bool], Any],
        selector: str = "",
    ) -> None:
        self._kube, self._path, self._selector = kube, path, selector
        self._view, self._on_change = view, on_change
        self.items: dict[str, View] = {}

    async def start(self, group: asyncio.TaskGroup) -> asyncio.Task[None]:
        """Return once the copy is complete, and keep it so from then on."""
        await self._list()
        return group.create_task(self._follow())

    async def _follow(self) -> None:
        while True:
            if not await self._watch():
                await self._list()

    @patiently
    async def _list(self) -> None:
        listing = await self._kube.call("GET", self._path, labelSelector=self._selector)
        self._version: str = listing["metadata"]["resourceVersion"]
        for uid in self.items.keys() - {raw["metadata"]["uid"] for raw in listing["items"]}:
            self._on_change(self.items.pop(uid), True)
        for raw in listing["items"]:
            self._note(raw, gone=False)

    @patiently
    async def _watch(self) -> bool:
        """Follow one stream to its end. False means that events were missed."""
        query = {"watch": "1", "allowWatchBookmarks": "1", "timeoutSeconds": "60"}
        query |= {"resourceVersion": self._version, "labelSelector": self._selector}
        async with self._kube.stream("GET", self._path, params=query) as response:
            async for line in response.content:
                if (event := event_of(line))["type"] == "ERROR":
                    return False
                self._version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._note(event["object"], gone=event["type"] == "DELETED")
        return True

    def _note(self, raw: Json, *, gone: bool) -> None:
        uid, view = raw["metadata"]["uid"], self._view(raw)
        if gone:
            self.items.pop(uid, None)
        elif uid in self.items and self.items[uid] == view:
            return
        else:
            self.items[uid] = view
        self._on_change(view, gone)
