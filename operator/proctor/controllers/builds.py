"""Builds the images that the store has queued, a few at a time."""

import asyncio
import json
from collections.abc import Sequence
from datetime import UTC, datetime

from proctor.api.pod import Pod
from proctor.api.tasks import BuildReport, Image, ImageKind, ImageState
from proctor.clients.http import ApiError
from proctor.controllers.world import World, repeat
from proctor.manifests.build_pod import BUILD, MOVING_SECONDS, PUSH, build_pod
from proctor.rules.blame import is_stranded, stalled
from proctor.rules.builds import next_builds
from proctor.rules.reconcile import describe

LOG_TAIL = {"tailLines": "400", "limitBytes": str(2**20)}


class Builds:
    def __init__(self, world: World) -> None:
        self._world = world
        self._pending: Sequence[Image] | None = None
        self._disrupted: dict[str, set[str]] = {}
        """The UIDs of each image's pods that were."""

    async def run(self) -> None:
        await asyncio.gather(self._follow(), repeat(self._step, self._world.builds, pause=0.1))

    async def _follow(self) -> None:
        async for queue in self._world.store.builds():
            self._pending = queue.pending
            self._world.builds.set()
            self._world.datasets.set()

    async def _step(self) -> None:
        world, pending = self._world, self._pending
        if pending is None:
            return
        pods = list(world.build_pods.watch.items.values())
        wanted = {image.key: image for image in pending}
        self._disrupted = {key: uids for key, uids in self._disrupted.items() if key in wanted}
        for pod in pods:
            if is_stranded(pod, datetime.now(UTC)):
                await world.kube.delete(f"{world.build_pods.path}/{pod.name}", pod.uid, at_once=True)
            elif not pod.deleting and (pod.owner not in wanted or await self._harvest(pod, wanted[pod.owner])):
                await world.kube.delete(f"{world.build_pods.path}/{pod.name}", pod.uid)
        for image in next_builds(pending, pods, world.settings.builds.parallel):
            await world.kube.create(world.build_pods.path, build_pod(image, world.settings, world.gateway))

    async def _harvest(self, pod: Pod, image: Image) -> bool:
        """Report a build that is over. One that the cluster disrupted starts again, but only so often."""
        now, patience = datetime.now(UTC), self._world.settings.patience
        if pod.disruption:  # as by a build that fills its node's disk
            (disrupted := self._disrupted.setdefault(image.key, set())).add(pod.uid)
            if len(disrupted) > patience.retries:
                await self._fail(pod, image, describe(pod.disruption), BUILD, blameless=True)
            return True
        # Only the build step runs what was submitted.
        blameless = not any(end.code for end in pod.exits if end.container == BUILD) and not (
            pod.failure and pod.failure.reason == "Evicted"
        )
        answers = {end.container: end.message for end in pod.exits}
        failed = next((end for end in pod.exits if end.code), None)
        if pod.phase == "Succeeded":
            try:
                found = json.loads(answers[BUILD])
                facts = {name: found[name] for name in ("workdir", "repositories", "projects")}
                facts |= {"state": ImageState.BUILT, "digest": answers[PUSH].strip()}
                built = Image.model_validate(dict(image) | facts)
                log = await self._log(pod, BUILD) if image.kind is ImageKind.MODEL else ""
                await self._world.store.report_build(BuildReport(image=built, log=log))
                return True
            except (ValueError, KeyError, TypeError):
                error = "The build's own report could not be read."
        elif pod.ended and failed and not pod.failure:
            error = "The build ran out of memory." if failed.reason == "OOMKilled" else failed.message[-500:].strip()
        elif pod.running:
            return False
        elif fault := stalled(pod, image.build_seconds + MOVING_SECONDS, patience, now):
            error = describe(fault)
        else:
            return False
        container = failed.container if failed else BUILD
        await self._fail(pod, image, error or "The build failed.", container, blameless=blameless)
        return True

    async def _fail(self, pod: Pod, image: Image, error: str, container: str, *, blameless: bool) -> None:
        broken = image.model_copy(update={"state": ImageState.FAILED, "error": error, "blameless": blameless})
        await self._world.store.report_build(BuildReport(image=broken, log=await self._log(pod, container)))

    async def _log(self, pod: Pod, container: str) -> str:
        path = f"{self._world.build_pods.path}/{pod.name}/log"
        try:
            async with self._world.kube.stream("GET", path, params=LOG_TAIL | {"container": container}) as response:
                return await response.text(errors="replace")
        except ApiError as error:
            return f"There is no log: {error}"
