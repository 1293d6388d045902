"""A Stage I submission: one Harbor run at the root of a ZIP."""

import os
import shutil
import stat
import tempfile
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path

from proctor.api.errors import ProctorError
from proctor.formats import archive, job_records, packed
from proctor.formats.bundle import PATCH
from proctor.formats.folders import LITTER
from proctor.formats.recount import Kind, Mistake, Report, printable, recount, trial_folders
from proctor.rules.selection import listed

LIMITS = archive.Limits(bytes=4 * 2**30, entries=200_000)
# Where Harbor puts /logs/artifacts/model_patch.diff, and where it does if a task lists that file as an artifact.
PATCH_PLACES = (PATCH, "artifacts/model_patch.diff")
SEARCH_DEPTH = 5


def pack(job_folder: Path, zip_path: Path) -> None:
    """The same run gives the same bytes, and a ZIP that is there is whole."""
    if not job_folder.is_dir():
        raise ProctorError(f"{job_folder} is not a folder.")
    if (runs := _find_runs(job_folder)) != [job_folder]:
        raise ProctorError(_misplaced(job_folder, runs).message)
    root, target = job_folder.resolve(), zip_path.resolve()
    if not target.parent.is_dir():
        raise ProctorError(f"There is no folder {zip_path.parent} to write {zip_path.name} in.")
    entries = [(name, path) for name, path in archive.walk(root) if not LITTER.intersection(name.split("/"))]
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".proctor-") as scratch:
        with zipfile.ZipFile(Path(scratch, "zip"), "w") as made:
            for name, path in entries:
                if path != target:
                    _add(made, name, path, root)
        Path(scratch, "zip").replace(target)


def check(path: Path, tasks: Sequence[str] | None = None, limits: archive.Limits = LIMITS) -> Report:
    """Score a ZIP or a job directory, out of `tasks` if given. It raises only for an archive that cannot be opened."""
    with packed.opened(path, limits) as root:
        runs = _find_runs(root)
        if len(runs) != 1:
            return Report(total=len(set(tasks or ())), mistakes=[_misplaced(root, runs)])
        report = recount(runs[0], tasks)
        if runs != [root]:
            return report.model_copy(update={"mistakes": [_misplaced(root, runs), *report.mistakes]})
        return report


def patches(job_folder: Path, limits: archive.Limits = LIMITS) -> dict[str, bytes]:
    """Each trial's patch by its task's name, from a job directory or its ZIP. It is empty if the trial has none."""
    found: dict[str, bytes] = {}
    with packed.opened(job_folder, limits) as root:
        if len(runs := _find_runs(root)) != 1:
            raise ProctorError(_misplaced(root, runs).message)
        for trial in trial_folders(runs[0]):
            try:
                record = job_records.read(job_records.TrialRecord, trial, "result.json")
                stored = [job_records.content(trial, place, archive.DOWNLOAD.bytes) for place in PATCH_PLACES]
            except ProctorError as error:
                raise ProctorError(f"{printable(trial.name)}: {error}.") from error
            task, rewards = record.task_name, record.verifier_result and record.verifier_result.rewards
            if rewards and rewards.get("reward") == 1 and all(patch is None for patch in stored):
                raise ProctorError(
                    f"{printable(task)} scored 1 and has no {PATCH_PLACES[0]}, so it cannot be graded again. Run it "
                    "on a dataset that is pushed with `--verification Clean`, which records every patch."
                )
            if task in found:
                raise ProctorError(f"{printable(task)} has more than one trial. Use a run of one attempt per task.")
            found[task] = next(filter(None, stored), b"")
    return found


def _add(made: zipfile.ZipFile, name: str, path: Path, root: Path) -> None:
    """Leaves out what `check` would refuse: an agent's logs can hold links into its container, and sockets."""
    found = path.lstat()
    name = name.encode(errors="replace").decode().replace("\\", "_")
    entry = zipfile.ZipInfo(name + "/" * stat.S_ISDIR(found.st_mode), time.gmtime(archive.FIXED_TIME)[:6])
    entry.external_attr = (stat.S_IFMT(found.st_mode) | (0o755 if found.st_mode & 0o100 else 0o644)) << 16
    if stat.S_ISDIR(found.st_mode):
        made.writestr(entry, b"")
    elif stat.S_ISLNK(found.st_mode):
        link = os.readlink(path)
        leaves = os.path.normpath(Path(name).parent / link).startswith(("/", "../"))
        if not leaves and Path(os.path.realpath(path)).is_relative_to(root):
            made.writestr(entry, link.encode(errors="replace"))
    elif stat.S_ISREG(found.st_mode):
        entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, found.st_size
        with path.open("rb") as source, made.open(entry, "w") as packed_file:
            shutil.copyfileobj(source, packed_file)


def _find_runs(folder: Path, depth: int = SEARCH_DEPTH) -> list[Path]:
    """A run has the files that only a job has. Trials are not searched: an agent may leave anything there."""
    result = b""
    if (path := folder / "result.json").is_file() and not path.is_symlink():
        with path.open("rb") as stream:
            result = stream.read(2**16)
    if b'"task_name"' in result and b'"n_total_trials"' not in result:
        return []
    is_run = b'"n_total_trials"' in result or (folder / "job.log").is_file()
    if not is_run and (folder / "trial.log").is_file():
        return []
    inside = [run for child in _subfolders(folder) for run in _find_runs(child, depth - 1)] if depth else []
    return [folder] * is_run + inside


def _subfolders(folder: Path) -> list[Path]:
    return sorted(
        child for child in folder.iterdir() if child.name not in LITTER and not child.is_symlink() and child.is_dir()
    )


def _misplaced(root: Path, runs: Sequence[Path]) -> Mistake:
    names = listed(printable(str(run.relative_to(root))) for run in runs)
    if len(runs) > 1:
        message = f"It holds {len(runs)} runs: {names}. Pack the contents of one of them."
        return Mistake(kind=Kind.SEVERAL_RUNS, message=message)
    if runs:
        message = f"The run is inside the folder {names}. Pack that folder's contents, not its parent."
        return Mistake(kind=Kind.PARENT_FOLDER, message=message)
    advice = "Pack a whole job directory, with its result.json at the root."
    picked = (name for name, _ in archive.walk(root) if name.endswith((".diff", ".patch", ".csv", "reward.txt")))
    if first := next(picked, None):
        message = f"It holds hand-picked files, such as {printable(first)}, and no Harbor run. {advice}"
        return Mistake(kind=Kind.HAND_PICKED, message=message)
    return Mistake(kind=Kind.NO_RUN, message=f"It holds no Harbor run. {advice}")
