"""Uploads a folder of tasks, and sees its images built."""

import asyncio
import re
import tempfile
from pathlib import Path

from proctor.api.dataset import DatasetPhase, DatasetSpec, VerificationPolicy
from proctor.api.errors import ProctorError
from proctor.api.model import Json
from proctor.api.resource import Cause, Reason
from proctor.api.run import TaskFilter
from proctor.api.tasks import Catalog, Digests, ImageState
from proctor.cli.terminal import progress_bar, say
from proctor.clients.http import ApiError
from proctor.clients.proctor import Library, Proctor
from proctor.formats import archive
from proctor.formats.folders import find_tasks, label, task_entries
from proctor.formats.sources import subsets, task_source
from proctor.rules.selection import listed, select
from proctor.rules.verification import images_of, obstacle

DATASET_NAME = re.compile(r"[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*")
LOG_LINES = 40


async def push_dataset(proctor: Proctor, name: str, source: str, settings: Json) -> None:
    """`settings` are those of the Dataset's spec that the command line gives."""
    if len(name) > 253 or not DATASET_NAME.fullmatch(name):
        raise ProctorError(f'"{name}" cannot name a dataset. Use lower-case letters, digits, "-" and ".".')
    existing = await proctor.dataset(name)
    with task_source(source, say) as root:
        catalog = await upload_tasks(proctor.datasets, find_tasks(root))
    kept = existing.spec.model_dump(include={"date", "packages"}) if existing else {}
    if existing and existing.spec.verification is VerificationPolicy.CLEAN:  # AsDeclared is a risk to accept each time
        settings = settings | {"verification": settings["verification"] or VerificationPolicy.CLEAN}
    spec = DatasetSpec.model_validate(kept | settings | {"digest": catalog.digest})
    if existing is None:
        await proctor.apply_dataset(name, spec)
    await await_images(proctor.datasets, catalog, spec)
    # A dataset that is in use changes only to tasks that can be run.
    generation = await proctor.apply_dataset(name, spec)
    async with asyncio.timeout(60):
        while not await _is_ready(proctor, name, generation):
            await asyncio.sleep(0.1)
    say(f"Dataset {name} is ready: {len(catalog.tasks)} tasks, {len(catalog.images)} images, {catalog.digest}")


async def upload_tasks(library: Library, folders: list[Path], wanted: TaskFilter | None = None) -> Catalog:
    """Only what the store lacks is sent. Every broken task is reported, and then none is used."""
    groups, folders = subsets(folders), chosen(folders, wanted)
    digests: dict[Path, str] = {}
    problems: dict[Path, str] = {}
    turns = asyncio.Semaphore(4)

    async def upload(folder: Path) -> None:
        async with turns:
            with tempfile.NamedTemporaryFile() as stream:
                await asyncio.to_thread(archive.pack, task_entries(folder), stream)
                stream.flush()
                try:
                    await library.upload(digests[folder], Path(stream.name))
                except ApiError as error:
                    if error.status != 422:
                        raise
                    problems[folder] = str(error)
            bar.advance(uploading)

    with progress_bar() as bar:
        for folder in bar.track(folders, description="Reading"):
            try:
                digests[folder] = archive.digest_of(task_entries(folder))
            except (ProctorError, OSError) as error:
                problems[folder] = str(error)
        missing = set(await library.missing(list(digests.values())))
        fresh = [folder for folder, digest in digests.items() if digest in missing]
        say(f"Uploading {len(fresh)} of {len(folders)} tasks")
        uploading = bar.add_task("Uploading", total=len(fresh))
        await asyncio.gather(*map(upload, fresh))
    if problems:
        lines = "".join(f"\n  {folder.name}: {problem}" for folder, problem in sorted(problems.items()))
        raise ProctorError(f"{len(problems)} of {len(folders)} tasks were refused, so nothing changed:{lines}")
    return await library.add_catalog(members(digests, groups))


def chosen(folders: list[Path], wanted: TaskFilter | None) -> list[Path]:
    """Filtered before the upload, so that one task of a hundred builds one image."""
    if wanted is None:
        return folders
    labels = sorted(((label(folder), folder) for folder in folders), key=lambda pair: pair[0].name)
    kept = select([each for each, _ in labels], wanted)
    if isinstance(kept, Cause):
        raise ProctorError(kept.message)
    names = set(kept)
    return [folder for each, folder in labels if each in names]


def members(digests: dict[Path, str], groups: dict[Path, str]) -> Digests:
    return Digests(digests=list(digests.values()), subsets={d: groups[f] for f, d in digests.items() if f in groups})


async def upload_bundle(proctor: Proctor, entries: list[archive.Entry]) -> str:
    with tempfile.NamedTemporaryFile() as stream:
        archive.pack(entries, stream)
        await proctor.add_bundle(digest := archive.digest(stream), Path(stream.name))
    return digest


async def await_images(library: Library, catalog: Catalog, spec: DatasetSpec) -> None:
    def finished() -> int:
        return sum(image.state is not ImageState.PENDING for image in catalog.images.values())

    if pending := len(catalog.images) - finished():
        say(f"Building {pending} of {len(catalog.images)} images")
    with progress_bar() as bar:
        building = bar.add_task("Building", total=len(catalog.images))
        while (cause := obstacle(catalog.tasks, catalog.images, spec)) and cause.reason == Reason.BUILDING:
            bar.update(building, completed=finished())
            await asyncio.sleep(0.25 + len(catalog.tasks) / 400)
            catalog = await library.catalog(catalog.digest)
    if cause and cause.reason == Reason.BUILD_FAILED:
        broken: list[str] = []
        for key, log in (await library.build_logs(catalog.digest)).items():
            image = catalog.images[key]
            names = [task.name for task in catalog.tasks if image in images_of([task], catalog.images)]
            say(f"{listed(names)}: {image.error}", style="red")
            say("".join(f"  | {line}\n" for line in log.splitlines()[-LOG_LINES:]))
            broken += names
        raise ProctorError(f"The image failed to build for: {listed(broken)}.")
    if cause:
        raise ProctorError(cause.message)


async def _is_ready(proctor: Proctor, name: str, generation: int) -> bool:
    dataset = await proctor.dataset(name)
    if dataset is None:
        raise ProctorError(f"The dataset {name} was deleted meanwhile.")
    return dataset.status.phase is DatasetPhase.READY and dataset.status.conditions[0].observed_generation >= generation
