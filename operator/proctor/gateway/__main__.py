"""Serves pods until it is told to stop, and then until their requests are done."""

import asyncio
import os
import signal
import socket
from pathlib import Path

import uvloop

from proctor.api.names import GATEWAY_PORT
from proctor.api.settings import SETTINGS_FILE, Settings
from proctor.clients.kube import Kube
from proctor.clients.logs import log_as_json
from proctor.gateway.certificates import Certificates
from proctor.gateway.front import Front
from proctor.gateway.models import Models
from proctor.gateway.outside import Outside
from proctor.gateway.permits import Permits
from proctor.gateway.proxy import Proxy
from proctor.gateway.registries.mirror import Mirror
from proctor.sandbox.processes import allow_many_files

# For the Service to stop sending connections here.
LEAVING_SECONDS = 3


async def main() -> None:
    settings, stopped = Settings.model_validate_json(Path(SETTINGS_FILE).read_bytes()), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    async with Kube.connect(in_cluster=True) as kube, asyncio.TaskGroup() as group:
        permits, outside = Permits(kube, settings), Outside(settings.gateway, settings.internet)
        models = Models(outside, kube, settings.namespaces.keys, settings.patience.provider_seconds)
        mirror = Mirror(outside, Path("/cache"), settings.gateway.cache_mb * 2**20)
        certificates = Certificates(Path("/etc/tls/tls.crt").read_bytes(), Path("/etc/tls/tls.key").read_bytes())
        front = Front(Proxy(permits, outside, models, mirror), permits, outside, certificates)
        await permits.start(group)
        own = os.environ["POD_IP"]
        family = socket.AF_INET6 if ":" in own else socket.AF_INET
        group.create_task(front.accept(socket.create_server((own, GATEWAY_PORT), family=family, backlog=4096)))
        await stopped.wait()
        front.closing = True
        await asyncio.sleep(LEAVING_SECONDS)
        while front.busy:
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.1)  # for the last answer and its report
        os._exit(0)


log_as_json()
allow_many_files()
uvloop.run(main())
