"""What all trials share: files on disk within a bound, and work that is done once however many ask for it."""

import asyncio
import contextlib
import hashlib
import os
import time
from collections.abc import Callable, Coroutine, Hashable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from proctor.gateway.errors import OutageError

# What the least file takes on disk, so that empty ones are not free.
BLOCK_BYTES = 4096


class Flights[T]:
    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    async def join(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The work goes on when those who wait for it leave."""

        def land(task: asyncio.Task[T]) -> None:
            del self._tasks[key]
            if not task.cancelled():
                task.exception()  # or asyncio logs it, if nobody waits any more

        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work())
            self._tasks[key].add_done_callback(land)
        return await asyncio.shield(self._tasks[key])


class Cache:
    """The folder is its whole state: a file's mtime is when it was fetched, and its atime when it was last used."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._folder, self.most_bytes = folder, most_bytes
        folder.mkdir(parents=True, exist_ok=True)
        for unfinished in folder.glob("*.part"):
            unfinished.unlink()
        found = sorted(((path.stat(), path) for path in folder.glob("*.whole")), key=lambda each: each[0].st_atime_ns)
        self._sizes = {path: status.st_size + BLOCK_BYTES for status, path in found}  # the least recently used first
        self._taken = sum(self._sizes.values())
        self._take(0)

    def open(self, key: str, seconds: float) -> BinaryIO | None:
        """The file, unless it is older than that. It can be read to its end even if it is evicted meanwhile."""
        path = self._path(key)
        if path not in self._sizes or time.time() - (status := path.stat()).st_mtime > seconds:
            return None
        self._sizes[path] = self._sizes.pop(path)
        os.utime(path, ns=(time.time_ns(), status.st_mtime_ns))
        return path.open("rb")

    def renew(self, key: str) -> bool:
        """Counts the file as just fetched, if there is one."""
        if held := self._path(key) in self._sizes:
            os.utime(self._path(key))
        return held

    def forget(self, key: str) -> None:
        self._remove(self._path(key))

    @contextlib.contextmanager
    def writing(self, key: str) -> Iterator[Callable[[bytes], None]]:
        """Keeps the file only if the block ends well. One writer for a key at a time."""
        path, size = self._path(key), 0
        unfinished = path.with_suffix(".part")

        def write(data: bytes) -> None:
            nonlocal size
            size += self._take(len(data))
            file.write(data)

        try:
            size += self._take(BLOCK_BYTES)
            with unfinished.open("wb") as file:
                yield write
                file.flush()
            self._remove(path)
            self._sizes[unfinished.rename(path)] = size
        except BaseException:
            self._taken -= size
            unfinished.unlink(missing_ok=True)
            raise

    def _take(self, count: int) -> int:
        while self._taken + count > self.most_bytes:
            if not self._sizes:
                raise OutageError("Downloads under way fill the gateway's cache. Raise gateway.cacheMb.")
            self._remove(next(iter(self._sizes)))
        self._taken += count
        return count

    def _remove(self, path: Path) -> None:
        self._taken -= self._sizes.pop(path, 0)
        path.unlink(missing_ok=True)

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.whole"
