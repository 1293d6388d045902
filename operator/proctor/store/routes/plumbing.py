"""What every handler needs to read a request and to answer it."""

import asyncio
import errno
import sqlite3
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from types import SimpleNamespace
from typing import IO, cast

from aiohttp import web
from pydantic import ValidationError

from proctor.api.errors import ProctorError
from proctor.api.model import Model
from proctor.formats import archive
from proctor.store.errors import SupersededError, UnknownError
from proctor.store.service import Store

type Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

DIGEST = "{digest:sha256:[0-9a-f]{64}}"
STORE = web.AppKey("store", Store)


def reply(content: Model | None = None) -> web.Response:
    return web.json_response(text=content.model_dump_json(exclude_none=True) if content else "{}")


async def body[Body: Model](request: web.Request, model: type[Body]) -> Body:
    return model.model_validate_json(await request.read())


async def receive(request: web.Request, target: Path, limit: int | None = None) -> None:
    with target.open("wb") as file:
        async for chunk in request.content.iter_any():
            file.write(chunk)
            if limit and max(file.tell(), request.content_length or 0) > limit:
                raise ProctorError(f"The upload is larger than {limit // 2**20} MiB.")


async def send_archive(request: web.Request, entries: Iterable[archive.Entry]) -> web.StreamResponse:
    response, loop = web.StreamResponse(headers={"Content-Type": "application/x-tar"}), asyncio.get_running_loop()

    def write(data: bytes) -> None:
        # A reader that stalls must not hold a thread for ever.
        asyncio.run_coroutine_threadsafe(response.write(data), loop).result(timeout=60)

    await response.prepare(request)
    await asyncio.to_thread(archive.pack, entries, cast(IO[bytes], SimpleNamespace(write=write)))
    return response


@web.middleware
async def errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Answers as Kubernetes does, so that kubectl shows the message too."""
    try:
        return await handler(request)
    except UnknownError as error:
        code, message = 404, str(error)
    except SupersededError:
        code, message = 409, "The run has moved on."
    except (ProctorError, ValidationError) as error:
        code, message = getattr(error, "status", 422), str(error)
    except (OSError, sqlite3.OperationalError) as error:
        is_full = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
        if not is_full and getattr(error, "errno", None) not in (errno.ENOSPC, errno.EDQUOT):
            raise
        code, message = 507, "The store's volume is full."
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message}
    return web.json_response(status, status=code)
