"""Proctor beside Harbor's own Kubernetes environment, on the same cluster and the same tasks."""

import asyncio
import functools
import json
import os
import statistics
import time

from benchmarks.timing import phase_seconds, report
from proctor.api import names
from proctor.api.pod import Pod
from proctor.clients.kube import Kube
from proctor.clients.watch import Watch
from tests.cluster import harbor, installation
from tests.cluster.driving import Job, apply, eventually, kubectl, proctor, unique
from tests.tasks import passes_if, write_task

TASKS, AT_ONCE = 48, 16
FIFTY = ["ls /"] * 49 + ["touch /tmp/done"]


def write_tasks(root, count=TASKS, toml="", **task):
    for number in range(count):
        write_task(root, f"task-{number}", toml=f"{toml}\n{harbor.environment()}", **task)
    return root


def on_runtime(benchmark):
    """Harbor starts the container runtime for each command, so the ratios depend on which one it is."""

    @functools.wraps(benchmark)
    def with_class(bench):
        kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass"}
        apply(kind | {"metadata": {"name": bench.runtime}, "handler": bench.runtime})
        with installation.changed({"tasks": {"runtimeClassName": bench.runtime}}):
            benchmark(bench)

    return with_class


def _quiet(bench):
    """No run pays for the pods that the one before it left."""
    for namespace in (bench.namespace, "proctor-tasks"):
        eventually(lambda namespace=namespace: not kubectl("get", "pods", "--namespace", namespace, "--output=name"))
    time.sleep(2)


def _agent(commands, shell):
    return ["--agent", shell, "--ak", f"commands={json.dumps(commands)}"] if commands else ["--agent", "oracle"]


def _whole_command(bench, command):
    """Its seconds, and the job directory that it left."""
    _quiet(bench)
    folder, started = bench.folder / unique("job"), time.perf_counter()
    command(folder)
    seconds = time.perf_counter() - started
    assert Job(folder).mean == 1, f"A run that fails proves nothing: {Job(folder).trials[0].result}"
    return seconds, Job(folder)


def under_harbor(bench, tasks, commands=None):
    agent = _agent(commands, "proctor.runner.shell_agent:ShellAgent")
    same = {"at_once": AT_ONCE, "runtimeClassName": bench.runtime}
    return _whole_command(bench, lambda folder: harbor.run(tasks, folder, bench.namespace, agent, **same))


def under_proctor(bench, dataset, commands=None):
    flags = ["--dataset", dataset, *_agent(commands, "shell"), "-n", AT_ONCE, "--namespace", bench.namespace]
    return _whole_command(bench, lambda folder: proctor("run", *flags, "-o", folder.parent, "--job-name", folder.name))


def compare(bench, what, tasks, commands=None, dataset=None, measure=lambda seconds, _: seconds, unit="s"):
    dataset = dataset or bench.push(tasks)
    bench.start(dataset, "nop", tasks={"limit": 1}).ended()  # pulls the image
    # In turns, so that a change in the machine's speed falls on both.
    pairs = [
        (measure(*under_harbor(bench, tasks, commands)), measure(*under_proctor(bench, dataset, commands)))
        for _ in range(bench.repeats)
    ]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    report(
        f"{what} ({bench.runtime})",
        f"Harbor {theirs:.2f} {unit}",
        f"Proctor {ours:.2f} {unit}",
        f"{theirs / ours:.1f}x",
    )


@on_runtime
def oracle(bench):
    compare(bench, f"{TASKS} oracle trials, {AT_ONCE} at once", write_tasks(bench.folder / "plain"))


@on_runtime
def commands(bench):
    compare(bench, "The same with an agent of 50 commands", write_tasks(bench.folder / "plain"), FIFTY)


@on_runtime
def clean(bench):
    work = {"solve": "touch /testbed/made", "test": passes_if("[ -e /testbed/made ]")}
    separate = 'artifacts = ["/testbed/made"]\n[verifier]\nenvironment_mode = "separate"\n'
    theirs = write_tasks(
        bench.folder / "separate", toml=separate, **work | {"solve": f"mkdir /testbed; {work['solve']}"}
    )
    for number in range(TASKS):
        write_task(bench.folder / "clean", f"task-{number}", **work)
    dataset = bench.push(bench.folder / "clean", "--public", "--verification=Clean")
    compare(bench, "The same with clean verification, against Harbor's separate", theirs, dataset=dataset)


@on_runtime
def round_trip(bench):
    def typical(_, job):
        return 1000 * statistics.median(line["seconds"] for line in job.trials[0].commands)

    script = ["true"] * 100 + ["touch /tmp/done"]
    compare(bench, "One command", write_tasks(bench.folder / "one", count=1), script, measure=typical, unit="ms")


@on_runtime
def transfers(bench):
    script = ["head -c 37500000 /dev/urandom | base64 -w 76 > /tmp/done", "head -c 50000000 /tmp/done"]
    tasks = write_tasks(bench.folder / "output", count=1)
    compare(bench, "50 MB of output", tasks, script, measure=lambda _, job: job.trials[0].commands[1]["seconds"])
    # The oracle's work is to upload the solution's folder, and to run its script.
    tasks = write_tasks(bench.folder / "upload", count=1, files={"solution/data": os.urandom(20_000_000)})
    compare(bench, "A 20 MB upload", tasks, measure=lambda _, job: phase_seconds(job.trials[0], "agent_execution"))


@on_runtime
def floor(bench):
    seconds = bench.median(lambda: _quiet(bench) or asyncio.run(_bare_pods(bench.namespace, bench.runtime)))
    report(f"Floor: start and delete {TASKS} bare pods, {AT_ONCE} at once", f"{seconds:.1f} s")


async def _bare_pods(namespace, runtime):
    container = harbor.CONTAINER | {
        "name": "main",
        "image": os.environ["PROCTOR_BASE_IMAGE"],
        "command": ["sleep", "600"],
    }
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0, "automountServiceAccountToken": False}
    spec["runtimeClassName"] = runtime
    running = {f"bare-{number}": asyncio.Event() for number in range(TASKS)}
    path, turns = names.pods(namespace), asyncio.Semaphore(AT_ONCE)

    async def live(name):
        async with turns:
            await kube.create(path, {"metadata": {"name": name}, "spec": spec})
            await running[name].wait()
            await kube.delete(f"{path}/{name}")

    async with Kube.connect() as kube, asyncio.TaskGroup() as group:
        watch = Watch(kube, path, Pod.of, lambda pod, _: pod.running and running[pod.name].set())
        following = await watch.start(group)
        started = time.perf_counter()
        await asyncio.gather(*map(live, running))
        following.cancel()
        return time.perf_counter() - started
