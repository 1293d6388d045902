"""Makes a run of what a team hands in."""

import asyncio
import contextlib
from collections.abc import Iterator
from pathlib import Path

from proctor.api.errors import ProctorError
from proctor.api.model import Json
from proctor.api.run import Phase, RunSpec
from proctor.cli.flows.follow import start
from proctor.cli.flows.push import upload_bundle
from proctor.cli.terminal import say
from proctor.clients.proctor import Proctor
from proctor.formats import archive, bundle, packed, stage_one, submission

VERDICT_SECONDS = 15


@contextlib.contextmanager
def bundled(path: Path) -> Iterator[tuple[str, list[archive.Entry]]]:
    """The field of a run's spec that it goes in, and its files. A Stage I run's patches are graded anew."""
    with packed.opened(path, stage_one.LIMITS) as root:
        folder = packed.unwrapped(root)
        # A ZIP of the challenge's whole example folder may have files beside it.
        inside = [] if (folder / submission.CONFIG).exists() else list(folder.glob(f"*/{submission.CONFIG}"))
        if len(inside) == 1 or not (folder / "result.json").exists() or (folder / submission.CONFIG).exists():
            yield "submission", bundle.of_submission(inside[0].parent if len(inside) == 1 else folder)
        elif mistakes := stage_one.check(folder).mistakes:
            raise ProctorError(" ".join(mistake.message for mistake in mistakes))
        else:
            yield "patches", bundle.of_patches(stage_one.patches(folder))


async def enter(proctor: Proctor, field: str, entries: list[archive.Entry], target: Json) -> str:
    spec = RunSpec.model_validate(target | {field: await upload_bundle(proctor, entries)})
    name = await start(proctor, field, spec)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(VERDICT_SECONDS):
            async for run in proctor.versions(name):
                if run.status.phase is Phase.REJECTED:
                    raise ProctorError(f"The run {name} was rejected: {run.status.message}")
                if run.status.phase:
                    break
    say(f"Submitted. Follow it with: proctor watch -n {proctor.namespace} {name}")
    return name
