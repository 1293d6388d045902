"""Sees an admitted run's images built, and fixes its plan. No GPU and no slot is held meanwhile."""

import secrets

from proctor.api.plan import Admission
from proctor.api.resource import Cause, Reason
from proctor.api.tasks import Image, ImageKind, ImageState
from proctor.controllers.images import LostImageError
from proctor.controllers.world import World
from proctor.rules.plan import Materials, plan
from proctor.rules.selection import tasks_of
from proctor.rules.verification import images_of, obstacle

BUILDING = Cause(reason=Reason.BUILDING, message="The agent's or the model's image is being built.")


async def prepare(world: World, run: Admission) -> Cause | None:
    """What stands in the way, if anything does. Only the cause `Building` passes by itself."""
    store = world.store
    if (await store.progress(run.uid)).counts.total:
        return None
    own = {image.key: image for image in await store.images([image.key for image in run.own_images])}
    if cause := next(filter(None, map(_not_built, own.values())), None):
        return cause
    catalog = await store.catalog(run.dataset.digest, run.scope)
    bundle = await store.bundle(run.spec.patches, run.namespace) if run.spec.patches else None
    assert catalog
    tasks = tasks_of(run, catalog.tasks, patches := bundle.patches if bundle else None)
    assert isinstance(tasks, list)
    if cause := obstacle(tasks, catalog.images, run.dataset):
        return cause
    lost: list[Image] = []
    try:
        launchable = await world.composer.compose(images_of(tasks, catalog.images), run.kit and own[run.kit.key])
        launchable |= await world.composer.compose([own[run.serving.image.key]] if run.serving else [])
    except* LostImageError as errors:
        lost = [error.image for error in errors.exceptions if isinstance(error, LostImageError)]
    if lost:
        await store.order(lost, lost=True)
        return BUILDING
    history = await store.history([task.digest for task in tasks])
    materials = Materials(tasks, catalog.images | own, launchable, history, patches)
    await store.fix_plan(plan(run, materials, world.settings, world.gateway, secrets.token_hex(32)))
    return None


def _not_built(image: Image) -> Cause | None:
    if image.state is not ImageState.FAILED:
        return None if image.state is ImageState.BUILT else BUILDING
    is_teams = image.kind is ImageKind.MODEL and not image.blameless
    what = "The model's image" if image.kind is ImageKind.MODEL else "The agent"
    message = f"{what} failed to build. {image.error} `proctor logs` has the output."
    return Cause(reason=Reason.SUBMISSION_BUILD_FAILED if is_teams else Reason.BUILD_FAILED, message=message)
