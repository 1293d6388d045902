"""Plays the kubelets of nodes that do not exist, and what runs on them. It runs in a pod, in Proctor's image.

A task pod there answers as a command server. A runner there reports to the real store as a real one does, and each of
its trials ends as soon as its pod has started.
"""

import asyncio
import contextlib
import io
import json
import os
import sys
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

import uvloop

from proctor.api import names
from proctor.clients.http import ApiError, check, patiently
from proctor.clients.kube import Kube
from proctor.clients.store import StoreClient
from proctor.clients.watch import Watch
from proctor.formats import archive
from proctor.sandbox import wire

PREFIX, STORE = "simulated-", "http://proctor-store.proctor.svc:8080"
RUNNING = {"name": "task", "state": {"running": {}}, "ready": True, "restartCount": 0, "image": "", "imageID": ""}


class Simulator:
    def __init__(self, kube, group, address):
        self._kube, self._group, self._address = kube, group, address
        self._started, self._seen = defaultdict(asyncio.Event), set()

    def notice(self, pod, gone):
        metadata = pod["metadata"]
        step = (metadata["uid"], "deletionTimestamp" in metadata)
        if gone:
            self._started.pop(metadata["name"], None)
        elif pod["spec"].get("nodeName", "").startswith(PREFIX) and step not in self._seen:
            self._seen.add(step)
            self._group.create_task(self._act(pod))

    @patiently
    async def _act(self, pod):
        metadata = pod["metadata"]
        path = f"{names.pods(metadata['namespace'])}/{metadata['name']}"
        if "deletionTimestamp" in metadata:
            await self._kube.delete(path, metadata["uid"], at_once=True)
            return
        conditions = [*pod["status"].get("conditions", []), {"type": "Ready", "status": "True"}]
        containers = [RUNNING | {"name": pod["spec"]["containers"][0]["name"]}]
        status = {"phase": "Running", "conditions": conditions, "containerStatuses": containers}
        with contextlib.suppress(ApiError):  # it has been deleted
            await self._kube.call("PATCH", f"{path}/status", {"status": status | self._address})
            self._started[metadata["name"]].set()
            if metadata.get("labels", {}).get(names.PART_LABEL) == "runner":
                self._group.create_task(self._be_runner(metadata))

    async def _be_runner(self, metadata):
        uid, own = metadata["labels"][names.RUN_LABEL], {"kind": "Pod", "apiVersion": "v1", "name": metadata["name"]}
        wanted = {"spec": {"audiences": [names.STORE_AUDIENCE], "boundObjectRef": own, "expirationSeconds": 7200}}
        answer = await self._kube.call(
            "POST", "/api/v1/namespaces/proctor/serviceaccounts/proctor-runner/token", wanted
        )
        async with BorrowedClient.connect(STORE) as store, asyncio.TaskGroup() as trials:
            store.token, begun = answer["status"]["token"], set()
            await store.join(uid)
            progress = await store.progress(uid)
            while not progress.score and not progress.outcome:
                for current in {trial.current for trial in progress.open} - begun:
                    begun.add(current)
                    trials.create_task(self._be_trial(store, uid, current))
                progress = await store.progress(uid, progress.version)

    async def _be_trial(self, store, uid, current):
        await self._started[names.task_pod(uid, current.index, current.retry, "agent")].wait()
        with contextlib.suppress(ApiError):  # the run is over
            await store.claim(uid, current, ["agent"])
            await store.upload(uid, current, "result", RESULT)


class BorrowedClient(StoreClient):
    token = ""

    @contextlib.asynccontextmanager
    async def _request(self, method, path, data=None):
        headers = {"Authorization": f"Bearer {self.token}"}
        async with self._session.request(method, path, data=data, headers=headers) as response:
            await check(response)
            yield response


async def be_command_server(reader, writer):
    """Every command succeeds, `sleep` takes its time, and the tests give 1."""

    async def read():
        return await reader.readexactly(wire.HEADER.unpack(await reader.readexactly(wire.HEADER.size))[1])

    with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
        await read()
        while (request := json.loads(await read()))["op"] != "quit":
            while request["op"] == "upload" and await read():
                pass
            if request.get("command", "").startswith("sleep "):
                await asyncio.sleep(float(request["command"].split()[1]))
            if request["op"] == "download":
                archive.pack([("reward.txt", b"1")] * ("verifier" in request["path"]), stream := io.BytesIO())
                writer.write(wire.frame(wire.DATA, stream.getvalue()))
            writer.write(wire.message({"code": 0, "reached": False, "leftOut": []}))


@patiently
async def keep_alive(kube):
    while True:
        ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": f"{datetime.now(UTC):%FT%TZ}"}
        for node in await kube.items("/api/v1/nodes", labelSelector="proctor.dev/pool=simulated"):
            path = f"/api/v1/nodes/{node['metadata']['name']}/status"
            await kube.call("PATCH", path, {"status": {"conditions": [ready]}})
        await asyncio.sleep(10)


async def main(has_servers):
    async with Kube.connect(in_cluster=True) as kube, asyncio.TaskGroup() as group:
        await asyncio.start_server(be_command_server, port=wire.PORT, backlog=4096)
        simulator = Simulator(kube, group, {"podIP": os.environ["POD_IP"]} if has_servers else {})
        await Watch(kube, "/api/v1/pods", dict, simulator.notice).start(group)
        await keep_alive(kube)


if __name__ == "__main__":
    # A real trial's folder, which stands for every simulated one.
    RESULT = Path("/sample/trial.tar")
    uvloop.run(main("servers" in sys.argv))
