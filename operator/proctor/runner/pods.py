"""The run's task pods as Kubernetes reports them, and the proof that each is cut off before it is used."""

import asyncio
import contextlib
import time
from datetime import UTC, datetime

from proctor.api import names
from proctor.api.plan import Plan
from proctor.api.pod import Pod
from proctor.api.resource import Cause, Reason
from proctor.clients.http import patiently
from proctor.clients.kube import Kube
from proctor.clients.watch import Watch
from proctor.rules.blame import Fault, blame, stalled
from proctor.rules.plan import pod_token
from proctor.runner.connection import Connection, SandboxLostError
from proctor.runner.sandbox import Sandbox
from proctor.sandbox.wire import PORT

OPEN_NETWORK = Cause(
    reason=Reason.NETWORK_NOT_CLOSED,
    message="A task pod reached an address that its NetworkPolicy forbids, so no agent ran in it. Use a network "
    "plugin that enforces NetworkPolicy, and remove any policy that opens the tasks' namespace.",
)


class FaultError(Exception):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.message)
        self.fault = fault


class HopelessError(Exception):
    """No retry would help, so the run ends without a score."""

    def __init__(self, cause: Cause) -> None:
        super().__init__(cause.message)
        self.cause = cause


class TaskPods:
    def __init__(self, kube: Kube, namespace: str, plan: Plan, canary: str) -> None:
        """`canary` is this runner's address. It is certainly up and routable, so only a policy can hide it."""
        self._kube, self._path, self._plan, self._canary = kube, names.pods(namespace), plan, canary
        self.watch = Watch(kube, self._path, Pod.of, self._note, f"{names.RUN_LABEL}={plan.admission.uid}")
        self._by_name: dict[str, Pod] = {}
        self._awaited: dict[str, asyncio.Event] = {}
        self._in_use: dict[str, Connection] = {}

    async def open(self, name: str, start_seconds: float, *, proven: bool = False) -> Sandbox:
        pod = await self._started(name, start_seconds)
        assert pod.address

        @patiently
        async def witness() -> None:
            raw = await self._kube.find(f"{self._path}/{name}")
            self._judge(pod.uid, Pod.of(raw) if raw and raw["metadata"]["uid"] == pod.uid else None)

        token, silence = pod_token(self._plan, name), self._plan.patience.silence_seconds
        sandbox = Sandbox(Connection((pod.address, PORT), token, witness, silence), pod.address)
        self._in_use[pod.uid] = sandbox.connection
        try:
            if not proven:
                await self._prove_closed(sandbox)
        except SandboxLostError as error:
            assert sandbox.connection.lost
            raise FaultError(Fault(**dict(sandbox.connection.lost))) from error  # nothing untrusted has run yet
        return sandbox

    async def _started(self, name: str, start_seconds: float) -> Pod:
        changed = self._awaited[name] = asyncio.Event()
        try:
            while True:
                if pod := self._by_name.get(name):
                    if pod.ready and pod.address and not pod.deleting:
                        return pod
                    if fault := stalled(pod, start_seconds, self._plan.patience, datetime.now(UTC)):
                        raise FaultError(fault)
                changed.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), 2)
        finally:
            del self._awaited[name]

    async def _prove_closed(self, sandbox: Sandbox) -> None:
        target = {"host": self._canary, "port": names.CANARY_PORT, "seconds": names.PROBE_SECONDS}
        deadline = None
        while (await sandbox.ask("probe", **target))["reached"]:
            deadline = deadline or time.monotonic() + names.POLICY_SECONDS
            if time.monotonic() > deadline:
                raise HopelessError(OPEN_NETWORK)
            await asyncio.sleep(0.1)

    def _note(self, pod: Pod, gone: bool) -> None:
        self._judge(pod.uid, None if gone else pod)
        if gone:
            self._by_name.pop(pod.name, None)
            self._in_use.pop(pod.uid, None)
        else:
            self._by_name[pod.name] = pod
        if changed := self._awaited.get(pod.name):
            changed.set()

    def _judge(self, uid: str, pod: Pod | None) -> None:
        if (connection := self._in_use.get(uid)) and (cause := blame(pod)):
            connection.lose(cause)
