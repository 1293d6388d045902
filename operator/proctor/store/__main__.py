"""Serves the store's APIs."""

import asyncio
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import uvloop
from aiohttp import web

from proctor.api.settings import SETTINGS_FILE, Settings
from proctor.clients.http import patiently
from proctor.clients.kube import Kube
from proctor.clients.logs import log_as_json
from proctor.sandbox.processes import allow_many_files
from proctor.store.identity import Identities
from proctor.store.metrics import Metrics
from proctor.store.retention import prune
from proctor.store.routes import contests, parts, public, users
from proctor.store.routes.plumbing import STORE
from proctor.store.service import Store

# Where Kubernetes tells an extension how to know the API server.
PROXY_IDENTITY = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"


async def main() -> None:
    settings = Settings.model_validate_json(Path(SETTINGS_FILE).read_bytes())
    store, stopped, loop = Store(Path("/data"), settings), asyncio.Event(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGTERM, stopped.set)
    loop.set_default_executor(ThreadPoolExecutor(64))  # they wait for the disk and for slow downloads
    async with Kube.connect(in_cluster=True) as kube:
        proxy = (await patiently(kube.call)("GET", PROXY_IDENTITY))["data"]
        identities, webhook, metrics = Identities(kube), web.Application(), web.Application()
        for_users = users.application(
            store, identities, json.loads(proxy.get("requestheader-allowed-names") or "[]") or []
        )
        webhook[STORE] = store
        webhook.router.add_post("/runs", contests.review)
        metrics.router.add_get("/metrics", Metrics(store).serve)
        own = ("/etc/tls/tls.crt", "/etc/tls/tls.key")
        for app, port, context in (
            (for_users, 8443, users.tls(*own, proxy["requestheader-client-ca-file"])),
            (webhook, 9443, users.tls(*own, None)),
            (public.application(store), 8081, None),
            (metrics, 9090, None),
            (parts.application(store, identities), 8080, None),
        ):
            runner = web.AppRunner(app, access_log=None)
            await runner.setup()
            await web.TCPSite(runner, port=port, ssl_context=context, backlog=4096).start()
        pruning = asyncio.create_task(prune(store, settings.retention_days)) if settings.retention_days else None
        await stopped.wait()  # every write is atomic, so there is nothing to finish
        if pruning:
            pruning.cancel()


log_as_json()
allow_many_files()
uvloop.run(main())
