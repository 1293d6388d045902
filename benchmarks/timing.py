"""What the benchmarks share: a namespace, timed commands and the table."""

import contextlib
import statistics
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from tests.cluster import faults
from tests.cluster.driving import Run, apply, get, kubectl, manifest, proctor, unique


@dataclass
class Bench:
    namespace: str
    folder: Path
    repeats: int
    runtime: str

    def push(self, tasks, *options):
        name = unique(self.namespace)
        proctor("dataset", "push", name, tasks, *(options or ["--public"]))
        return name

    def start(self, dataset, agent, **spec):
        """`agent` is a name, or the shell agent's commands."""
        agent = {"name": agent} if isinstance(agent, str) else {"name": "shell", "kwargs": {"commands": agent}}
        apply(manifest(name := unique("run"), self.namespace, dataset=dataset, agent=agent, **spec))
        return Run(name, self.namespace, self.folder)

    def median(self, measure):
        return statistics.median(measure() for _ in range(self.repeats))


@contextlib.contextmanager
def bench(repeats, runtime):
    namespace = unique("bench")
    kubectl("create", "namespace", namespace)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Bench(namespace, Path(folder), repeats, runtime)
    finally:
        names = (item["metadata"]["name"] for item in get("datasets")["items"])
        own = [f"dataset/{name}" for name in names if name.startswith(namespace)]
        kubectl("delete", f"namespace/{namespace}", *own, "--wait=false")


def timed(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def between(first, second):
    return (datetime.fromisoformat(second) - datetime.fromisoformat(first)).total_seconds()


def phase_seconds(trial, phase):
    return between(trial.result[phase]["started_at"], trial.result[phase]["finished_at"])


def usage(part):
    """The CPU seconds and the peak MiB of a part's process, since it started."""
    pod = faults.parts(part)[0]["metadata"]["name"]
    stat, *status = kubectl("exec", "-n", "proctor", pod, "--", "cat", "/proc/1/stat", "/proc/1/status").splitlines()
    (peak,) = (int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return sum(map(int, stat.split()[13:15])) / 100, peak / 1024


def report(what, *figures):
    print(f"{what:<62}", *(f"{figure:<18}" for figure in figures), flush=True)
