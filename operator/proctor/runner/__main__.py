"""Follows the ledger, and starts each try that it opens."""

import asyncio
import contextlib
import json
import logging
import os
import signal
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import uvloop

from proctor.api import names
from proctor.api.ledger import Try
from proctor.api.resource import Cause, Reason
from proctor.api.traffic import LINE_BYTES
from proctor.clients.kube import Kube
from proctor.clients.logs import log_as_json
from proctor.clients.store import StoreClient
from proctor.runner.pods import HopelessError, TaskPods
from proctor.runner.shared import Shared
from proctor.runner.trials import try_agent
from proctor.runner.work import Work
from proctor.sandbox.processes import allow_many_files

KEPT_VARIABLES = ("PATH", "HARBOR_TELEMETRY", "LITELLM_LOCAL_MODEL_COST_MAP")


class Runner:
    def __init__(self, shared: Shared) -> None:
        self._shared, self._uid = shared, shared.plan.admission.uid
        self._turns = defaultdict[int, asyncio.Lock](asyncio.Lock)
        self._live: dict[int, Work] = {}

    async def run(self, group: asyncio.TaskGroup) -> None:
        shared, started = self._shared, set[Try]()
        progress = await shared.store.progress(self._uid)
        group.create_task(shared.warden.watch_gateway())
        group.create_task(self._serve_model())
        while not progress.outcome:
            shared.warden.follow(progress.allow_list)
            if shared.model:
                shared.model.follow(progress.model)
            for current in [trial.current for trial in progress.open if trial.current not in started]:
                started.add(current)
                group.create_task(self._work(current))
            progress = await shared.store.progress(self._uid, after=progress.version)

    async def tail(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            asked = json.loads(await reader.readline())
            if work := self._live.get(asked["index"]):
                writer.write(json.dumps(await work.tail(asked["offsets"])).encode() + b"\n")

    async def _work(self, current: Try) -> None:
        async with self._turns[current.index]:  # the tries of a trial use the same folders
            self._live[current.index] = Work(self._shared, current)
            await self._live[current.index].run()
            del self._live[current.index]

    async def _serve_model(self) -> None:
        try:
            if self._shared.model:
                await self._shared.model.run()
        except HopelessError as error:
            await self._shared.store.abort(self._uid, error.cause)


async def main(uid: str, store_url: str, namespace: str, address: str) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(16))
    async with (
        Kube.connect(in_cluster=True) as kube,
        StoreClient.connect(store_url) as store,
        await asyncio.start_server(lambda _, writer: writer.close(), address, names.CANARY_PORT, backlog=4096),
        asyncio.TaskGroup() as group,
    ):
        # A task's `${VAR:-default}` reads this process's environment.
        for name in os.environ.keys() - KEPT_VARIABLES:
            del os.environ[name]
        await store.join(uid)
        plan = await store.plan(uid)
        assert plan
        try:
            try_agent(plan)
        except (ValueError, TypeError) as error:
            await store.abort(uid, Cause(reason=Reason.INVALID_AGENT, message=str(error)))
            os._exit(0)
        shared = Shared(plan, TaskPods(kube, namespace, plan, address), store)
        runner = Runner(shared)
        await shared.pods.watch.start(group)
        await asyncio.start_server(shared.warden.converse, address, names.TRAFFIC_PORT, limit=LINE_BYTES, backlog=4096)
        await asyncio.start_server(runner.tail, address, names.TAIL_PORT)
        await runner.run(group)
        os._exit(0)  # nothing that is still under way can count


log_as_json()
allow_many_files()
# Harbor logs the tasks' text. That belongs in each trial's own log, not in the pod's.
logging.getLogger("harbor").addHandler(logging.NullHandler())
logging.getLogger("harbor").propagate = False
signal.signal(signal.SIGTERM, lambda *_: os._exit(1))
os.chdir("/tmp")
uvloop.run(main(*sys.argv[1:]))
