"""What people put into the store: tasks, submissions, patches, and orders for agents."""

import asyncio
from pathlib import Path

from aiohttp import web

from proctor.api.errors import ProctorError
from proctor.api.run import Agent
from proctor.api.tasks import BuildReport, Catalog, Digests, ImageKind
from proctor.formats import archive, submission
from proctor.rules.agents import check_agent, kit_image
from proctor.store.errors import UnknownError
from proctor.store.routes.plumbing import STORE, body, receive, reply


async def find_missing(request: web.Request) -> web.Response:
    offered = await body(request, Digests)
    return reply(Digests(digests=request.app[STORE].library.missing(_scope(request), offered.digests)))


async def add_task(request: web.Request) -> web.Response:
    store = request.app[STORE]
    with store.volume.scratch() as folder:
        size = await _receive(request, folder / "upload", archive.TASK)
        task = await asyncio.to_thread(store.volume.add_task, folder / "upload", request.match_info["digest"])
    store.library.add_task(_scope(request), task, size)
    return reply()


async def add_bundle(request: web.Request) -> web.Response:
    store, digest = request.app[STORE], request.match_info["digest"]
    with store.volume.scratch() as folder:
        size = await _receive(request, folder / "upload", submission.LIMITS)
        bundle = await asyncio.to_thread(store.volume.add_bundle, folder / "upload", digest)
    store.library.add_bundle(_scope(request), digest, bundle, size)
    return reply()


async def add_catalog(request: web.Request) -> web.Response:
    return reply(request.app[STORE].library.add_catalog(_scope(request), await body(request, Digests)))


async def read_catalog(request: web.Request) -> web.Response:
    return reply(_catalog(request))


async def read_build_logs(request: web.Request) -> web.Response:
    return web.json_response(request.app[STORE].library.failed_builds(_catalog(request)))


async def order_kit(request: web.Request) -> web.Response:
    agent = await body(request, Agent)
    image = kit_image(agent.name, agent.version)
    if image is None:
        raise ProctorError(f"The agent {agent.name} has nothing to install.")
    if refusal := check_agent(agent):
        raise ProctorError(refusal.message)
    request.app[STORE].library.order([image])
    return reply(image)


async def read_kit(request: web.Request) -> web.Response:
    library, key = request.app[STORE].library, request.match_info["digest"]
    image = library.images([key]).get(key)
    if image is None or image.kind is not ImageKind.KIT:
        raise UnknownError("There is no such agent.")
    return reply(BuildReport(image=image, log=library.build_log(key)))


async def _receive(request: web.Request, target: Path, limits: archive.Limits) -> int:
    store, scope = request.app[STORE], _scope(request)
    quota = store.settings.submissions.quota_mb
    await receive(request, target, limits.archive_bytes)
    if scope and store.library.used_bytes(scope) + target.stat().st_size > quota * 2**20:
        raise ProctorError(
            f"{scope} would be over its {quota} MiB of uploads. An organizer can raise submissions.quotaMb."
        )
    return target.stat().st_size


def _scope(request: web.Request) -> str:
    return request.match_info.get("namespace", "")


def _catalog(request: web.Request) -> Catalog:
    if catalog := request.app[STORE].library.catalog(_scope(request), request.match_info["digest"]):
        return catalog
    raise UnknownError("The store has no tasks of this digest.")
