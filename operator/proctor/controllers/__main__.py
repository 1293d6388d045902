"""Runs kopf beside the loops that belong to no one resource."""

import asyncio
import ssl
from pathlib import Path
from typing import Any, override

import aiohttp
import kopf
import tenacity
import uvloop

from proctor.api.names import GROUP
from proctor.api.settings import SETTINGS_FILE, Settings
from proctor.clients.http import TIMEOUT
from proctor.clients.kube import Kube, Login
from proctor.clients.logs import log_as_json
from proctor.clients.registry import CREDENTIALS, Repository
from proctor.clients.store import StoreClient
from proctor.controllers import run  # noqa: F401 - importing it registers its handlers
from proctor.controllers.allow_list import AllowLists
from proctor.controllers.builds import Builds
from proctor.controllers.competition import Competitions
from proctor.controllers.dataset import Datasets
from proctor.controllers.images import Composer
from proctor.controllers.pulls import Pulls
from proctor.controllers.sweep import Sweep
from proctor.controllers.world import World
from proctor.sandbox.processes import allow_many_files


class Connection(kopf.ConnectionInfo):
    """It trusts the API server as the other parts do."""

    @override
    def as_ssl_context(self) -> ssl.SSLContext:
        return Login.of_pod().tls


@kopf.on.login()
async def login(**arguments: Any) -> Connection:
    return Connection(**vars(kopf.login_with_service_account(**arguments)))


def kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.persistence.finalizer = f"{GROUP}/stop-pods"
    settings.persistence.progress_storage = kopf.AnnotationsProgressStorage(prefix=GROUP)
    settings.persistence.diffbase_storage = kopf.AnnotationsDiffBaseStorage(prefix=GROUP)
    settings.posting.enabled = False
    settings.scanning.disabled = True  # it would need rights to every CRD and namespace
    settings.background.instant_exit_timeout = 1
    # Without these, a watch whose connection died in silence would wait for ever.
    settings.watching.server_timeout = 60
    settings.watching.client_timeout = 90
    settings.watching.connect_timeout = 10
    return settings


@tenacity.retry(retry=tenacity.retry_if_exception_type(OSError), wait=tenacity.wait_fixed(1))
async def _address_of(service: str) -> str:
    return str((await asyncio.get_running_loop().getaddrinfo(service, None))[0][4][0])


async def main() -> None:
    settings = Settings.model_validate_json(Path(SETTINGS_FILE).read_bytes())
    trust = ssl.create_default_context()
    if settings.internet.authorities:
        trust.load_verify_locations(cadata=settings.internet.authorities)
    async with (
        Kube.connect(in_cluster=True) as kube,
        StoreClient.connect(settings.store_url) as store,
        aiohttp.ClientSession(timeout=TIMEOUT, connector=aiohttp.TCPConnector(ssl=trust)) as session,
        asyncio.TaskGroup() as group,
    ):
        composer = Composer(Repository(session, settings.registry, Path(CREDENTIALS)), Path("/opt/sandbox.tar"))
        world = World(settings, kube, store, composer, await _address_of(settings.gateway.host))
        world.queue.expect(await store.unfinished())
        await AllowLists(world).step()  # before any run's manifest records the list
        for pods in (world.task_pods, world.runner_pods, world.build_pods):
            await pods.watch.start(group)
        for loop in (AllowLists, Builds, Competitions, Datasets, Pulls, Sweep):
            group.create_task(loop(world).run())
        await kopf.operator(
            settings=kopf_settings(),
            memo=kopf.Memo(world=world),
            clusterwide=True,
            standalone=True,
            liveness_endpoint="http://0.0.0.0:8080/healthz",
        )
        raise SystemExit


log_as_json()
allow_many_files()
uvloop.run(main())
