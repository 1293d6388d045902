"""Carries an agent's work into a fresh pod, as a patch."""

import re
import shlex
from pathlib import Path

from harbor.models.task.config import VerifierCollectConfig

from proctor.formats.task import PATCH_FOLDER, PATCH_NAME
from proctor.runner.environment import PodEnvironment

IN_POD = f"{PATCH_FOLDER}/{PATCH_NAME}"
GIT_SECONDS = 300


class PatchError(Exception):
    """The agent's work could not be carried over."""


async def recording_hook(environment: PodEnvironment, repository: str) -> VerifierCollectConfig:
    """For a task that records no patch itself. Call it before the agent starts: it fixes the commit to compare with."""
    # Naming the repository spares git's check of its owner.
    enter = f"cd {shlex.quote(repository)} && export GIT_DIR=.git GIT_WORK_TREE=."
    head = "git rev-parse --quiet --verify HEAD || git hash-object -t tree /dev/null"
    found = await environment.exec(f"{enter} && ({head})", user="root", timeout_sec=GIT_SECONDS)
    if found.return_code:
        raise PatchError(f"git cannot read {repository}: {found.stderr}")
    base = shlex.quote(str(found.stdout).strip())
    # An index of its own picks up new files, and is not misled by what the agent staged or committed.
    steps = [enter, "mkdir -p /logs/artifacts", f"rm -rf {IN_POD}", "export GIT_INDEX_FILE=/.proctor/index"]
    add = "{ git add --all --ignore-errors || [ $? = 1 ]; }"  # git cannot add a repository that has no commit
    steps += [f"git read-tree {base}", add, f"git diff-index --cached --binary {base} > {IN_POD}"]
    return VerifierCollectConfig(command=" && ".join(steps), timeout_sec=GIT_SECONDS, user="root")


async def apply(environment: PodEnvironment, repository: str, patch: Path, untouched: bytes) -> None:
    """`untouched` is the patch that the same hooks record in a pod where no agent has worked."""
    undo, do = difference(untouched, patch.read_bytes())
    for content, option in ((undo, "--reverse"), (do, "")):
        if content.strip():
            await environment.sandbox.upload([(PATCH_NAME, content)], PATCH_FOLDER)
            command = f"git apply --binary --whitespace=nowarn {option} {IN_POD}"
            applied = await environment.exec(command, cwd=repository, timeout_sec=GIT_SECONDS)
            if applied.return_code:
                raise PatchError(f"The patch does not apply in a fresh pod: {applied.stderr}")
    await environment.upload_file(patch, IN_POD)


def difference(untouched: bytes, worked: bytes) -> tuple[bytes, bytes]:
    """What to take back and what to apply. An image's files may differ from the commit that its hook compares with."""
    before, after = (re.split(rb"(?m)^(?=diff --git )", patch) for patch in (untouched, worked))
    same = set(before) & set(after)
    undo, do = (b"".join(file for file in files if file not in same) for files in (before, after))
    return undo, do
