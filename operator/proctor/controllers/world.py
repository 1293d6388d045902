"""What the controllers share: clients, a live copy of Proctor's pods, and a way to wake one another."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NoReturn

from proctor.api import names
from proctor.api.pod import Pod
from proctor.api.settings import Settings
from proctor.clients.kube import Kube
from proctor.clients.store import StoreClient
from proctor.clients.watch import Watch
from proctor.controllers.images import Composer
from proctor.controllers.queue import Queue
from proctor.rules.placement import Node

log = logging.getLogger(__name__)

# Every loop also runs this often without being woken, so no lost event can stall it.
RESYNC_SECONDS = 10


class Alarm(asyncio.Event):
    _timer: asyncio.TimerHandle | None = None

    def set_in(self, seconds: float) -> None:
        def ring() -> None:
            self._timer = None
            self.set()

        self._timer = self._timer or asyncio.get_running_loop().call_later(seconds, ring)

    async def sleep(self) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), RESYNC_SECONDS)
        self.clear()


class Pods:
    """The pods of one part, by their owner."""

    def __init__(self, kube: Kube, namespace: str, part: str, wake: Callable[[str], object]) -> None:
        self.path = names.pods(namespace)
        self.watch = Watch(kube, self.path, Pod.of, self._note, f"{names.PART_LABEL}={part}")
        self.by_owner: dict[str, dict[str, Pod]] = defaultdict(dict)
        self._wake = wake

    def of(self, owner: str) -> list[Pod]:
        return list(self.by_owner.get(owner, {}).values())

    def _note(self, pod: Pod, gone: bool) -> None:
        self.by_owner[pod.owner][pod.uid] = pod
        if gone:
            del self.by_owner[pod.owner][pod.uid]
            if not self.by_owner[pod.owner]:
                del self.by_owner[pod.owner]
        self._wake(pod.owner)


@dataclass
class World:
    settings: Settings
    kube: Kube
    store: StoreClient
    composer: Composer
    gateway: str
    """Its address. A task pod has no DNS."""
    nodes: list[Node] = field(default_factory=list)
    """Those of the tasks' pool."""
    runs: dict[str, Alarm] = field(default_factory=dict)
    """The runs that are being driven, by UID."""
    builds: Alarm = field(default_factory=Alarm)
    datasets: Alarm = field(default_factory=Alarm)
    allow_lists: Alarm = field(default_factory=Alarm)
    competitions: Alarm = field(default_factory=Alarm)
    sweep: Alarm = field(default_factory=Alarm)
    planning: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(4))
    """Each run that is being planned has its whole dataset in memory."""

    def __post_init__(self) -> None:
        namespaces = self.settings.namespaces
        self.queue = Queue(self.settings.queue.task_slots, self.wake)
        self.task_pods = Pods(self.kube, namespaces.tasks, "task", self.wake)
        self.runner_pods = Pods(self.kube, namespaces.home, "runner", self.wake)
        self.build_pods = Pods(self.kube, namespaces.builds, "build", lambda _: self.builds.set())

    def wake(self, run_uid: str) -> None:
        if alarm := self.runs.get(run_uid):
            alarm.set()


async def repeat(step: Callable[[], Awaitable[object]], alarm: Alarm | None = None, pause: float = 0) -> NoReturn:
    """A step that fails is simply taken again: each one starts from what is there."""
    while True:
        try:
            await step()
        except Exception:
            log.exception("%s failed, and will be tried again", step.__qualname__)
            await asyncio.sleep(2)
            continue
        await asyncio.sleep(pause)
        if alarm:
            await alarm.sleep()
