"""Knows which nodes hold which images, and has a stage's images pulled before it opens."""

import time
from datetime import UTC, datetime

from proctor.api import names
from proctor.api.competition import Competition, Terms
from proctor.api.dataset import Dataset
from proctor.api.model import Json
from proctor.api.resource import Cause
from proctor.api.run import AgentName, TaskFilter
from proctor.api.tasks import ImageState
from proctor.controllers.world import World, repeat
from proctor.manifests.pull_pod import pull_pod
from proctor.rules.agents import kit_image
from proctor.rules.placement import homes, in_pool
from proctor.rules.selection import select
from proctor.rules.timeline import Timeline, problems, rounds
from proctor.rules.verification import images_of

AT_ONCE, NODE_SECONDS = 8, 60


class Pulls:
    def __init__(self, world: World) -> None:
        self._world = world
        self._pulled = set[str]()
        self._listed = -float(NODE_SECONDS)

    async def run(self) -> None:
        await repeat(self._step, pause=10)

    async def _step(self) -> None:
        world, kube = self._world, self._world.kube
        if time.monotonic() > self._listed + NODE_SECONDS:
            world.nodes = in_pool(await kube.items("/api/v1/nodes", resourceVersion="0"), world.settings.pools.tasks)
            self._listed = time.monotonic()
        path, busy = world.task_pods.path, 0
        for pod in await kube.items(path, labelSelector=f"{names.PART_LABEL}=pull"):
            self._pulled.add(name := pod["metadata"]["name"])
            if pod["status"]["phase"] in ("Succeeded", "Failed"):
                await kube.delete(f"{path}/{name}")
            else:
                busy += 1
        wanted = [pod for terms in await self._upcoming() for pod in await self._pods(terms)]
        for pod in [pod for pod in wanted if pod["metadata"]["name"] not in self._pulled][: max(AT_ONCE - busy, 0)]:
            await kube.create(path, pod)

    async def _upcoming(self) -> list[Terms]:
        found, now, ahead = list[Terms](), datetime.now(UTC), self._world.settings.images.pull_ahead_seconds
        for competition in map(Competition.model_validate, await self._world.kube.items(names.COMPETITIONS)):
            spec = competition.spec
            if not any(problems(spec)):
                line = Timeline(spec)
                found += [
                    terms for _, terms, opens, _ in rounds(spec) if 0 < (line.at(opens) - now).total_seconds() < ahead
                ]
        return found

    async def _pods(self, terms: Terms) -> list[Json]:
        world = self._world
        dataset = await world.kube.find(f"{names.DATASETS}/{terms.dataset}")
        if not (catalog := dataset and await world.store.catalog(Dataset.model_validate(dataset).spec.digest)):
            return []
        tasks = select(catalog.tasks, TaskFilter(languages=terms.languages))
        if isinstance(tasks, Cause):  # the Competition's status says so
            return []
        images = [image for image in images_of(tasks, catalog.images) if image.state is ImageState.BUILT]
        # A submission's agent is its own class, which needs no kit, or this one.
        usual = kit_image(AgentName.MINI_SWE_AGENT)
        assert usual
        kits = [None, *(kit for kit in await world.store.images([usual.key]) if kit.state is ImageState.BUILT)]
        return [
            pull_pod(image.reference, node, world.settings)
            for kit in kits
            for image in (await world.composer.compose(images, kit)).values()
            for node in homes(image.source, world.nodes, world.settings.images.copies)
        ]
