"""A busy day, on the real API server, scheduler, operator and store. The nodes are simulated."""

import asyncio
import contextlib
import json
import statistics
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.timing import phase_seconds, report, timed, usage
from proctor.api import names
from proctor.api.pod import Pod
from proctor.clients.kube import Kube
from proctor.clients.watch import Watch
from proctor.formats import archive
from tests.cluster import installation
from tests.cluster.contests import Contest
from tests.cluster.driving import apply, eventually, get, kubectl, together, unique
from tests.tasks import write_task

NODES, TEAMS, RUNS_EACH, TASKS, ALIVE = 12, 40, 3, 100, 1000
POOL = {"proctor.dev/pool": "simulated"}
TOLERATIONS = [{"key": "simulated", "operator": "Exists"}]
SIZE = "[agent]\ntimeout_sec = 130\n[environment]\nmemory_mb = 256\nstorage_mb = 256\n"


@contextlib.contextmanager
def simulated_nodes(bench, dataset, *, real_runners):
    sample = bench.start(dataset, "oracle", tasks={"limit": 1}).scored().trials[0].folder
    with (bench.folder / "trial.tar").open("wb") as file:
        archive.pack(archive.walk(sample), file)
    files = (f"--from-file={path}" for path in (file.name, Path(__file__).with_name("simulator.py")))
    kubectl("create", "configmap", "simulator", "-n", bench.namespace, *files)
    account = f"--serviceaccount={bench.namespace}:default"
    kubectl("create", "clusterrolebinding", bench.namespace, "--clusterrole=cluster-admin", account)
    values = {
        "pools": {"tasks": {"nodeSelector": POOL, "tolerations": TOLERATIONS}},
        "queue": {"taskSlots": ALIVE, "teamSlots": ALIVE},
    }
    real = [node["metadata"]["name"] for node in get("nodes")["items"]]
    with installation.changed(values):
        try:
            _start_simulator(bench.namespace, ["servers"] * real_runners)
            apply({"apiVersion": "v1", "kind": "List", "items": [_node(n, tainted=real_runners) for n in range(NODES)]})
            for name in real * (not real_runners):
                kubectl("cordon", name)
            yield
        finally:
            kubectl("uncordon", *real)
            kubectl("delete", "nodes", "--selector=proctor.dev/pool=simulated")
            kubectl("delete", "clusterrolebinding", bench.namespace)


def _node(number, tainted):
    room = {"cpu": "128", "memory": "1Ti", "ephemeral-storage": "10Ti", "pods": "110"}
    ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": f"{datetime.now(UTC):%FT%TZ}"}
    status = {"capacity": room, "allocatable": room, "conditions": [ready]}
    metadata = {"name": f"simulated-{number}", "labels": POOL | {"kubernetes.io/arch": "amd64"}}
    spec = {"taints": [{"key": "simulated", "effect": "NoSchedule"}] * tainted}
    return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "spec": spec, "status": status}


def _start_simulator(namespace, arguments):
    container = {
        "name": "simulator",
        "image": installation.values()["image"],
        "command": ["python", "/sample/simulator.py", *arguments],
        "env": [{"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
        "volumeMounts": [{"name": "sample", "mountPath": "/sample"}],
    }
    spec = {"containers": [container], "volumes": [{"name": "sample", "configMap": {"name": "simulator"}}]}
    # On the node's network, which no policy keeps from the store.
    spec |= {"hostNetwork": True, "dnsPolicy": "ClusterFirstWithHostNet", "terminationGracePeriodSeconds": 0}
    apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "simulator", "namespace": namespace}, "spec": spec})
    kubectl("wait", "--for=condition=Ready", "pod/simulator", "-n", namespace)


def _dataset(bench, count):
    root = bench.folder / f"tasks-{count}"
    for number in range(count):
        write_task(root, f"task-{number}", toml=SIZE)
    return bench.push(root)


def busy_day(bench):
    dataset, teams = _dataset(bench, TASKS), [unique(bench.namespace) for _ in range(TEAMS)]
    together(lambda team: kubectl("create", "namespace", team), teams)
    terms = {"dataset": dataset, "concurrency": ALIVE // TEAMS, "attemptsPerDay": RUNS_EACH}
    contest = Contest(teams, {"day": terms})
    try:
        with simulated_nodes(bench, dataset, real_runners=False):
            only, whole = (asyncio.run(_bare_pods(bench.namespace, started=each)) for each in (False, True))
            report("Bare pods, created and deleted", f"{only:.0f} a second")
            report("Bare pods, also scheduled and started", f"{whole:.0f} a second")
            before, _ = usage("operator")
            asyncio.run(_play(contest, teams))
            after, peak = usage("operator")
            each = 1000 * (after - before) / (TEAMS * RUNS_EACH * TASKS)
            report("  The operator", f"{each:.1f} ms a trial", f"{peak:.0f} MiB at most")
    finally:
        kubectl("delete", f"competition/{contest.name}", *(f"namespace/{team}" for team in teams), "--wait=false")


async def _play(contest, teams):
    alive, largest, waits = [0], 0, {"results": [], "leaderboards": []}
    async with Kube.connect() as kube, asyncio.TaskGroup() as group:
        started, entries = (
            time.perf_counter(),
            [json.loads(contest.entry(t, agent={"name": "nop"})) for t in teams * RUNS_EACH],
        )
        for entry in entries:
            await kube.create(names.runs(entry["metadata"]["namespace"]), entry)
        runs = Watch(kube, names.runs(None), dict, lambda *_: None)
        following = await runs.start(group)
        asked = {"results": entries[0]["metadata"]["name"], "leaderboards": contest.name}
        while True:
            own = [
                run.get("status", {}) for run in runs.items.values() if run["spec"].get("competition") == contest.name
            ]
            if all(status.get("completionTime") for status in own):
                break
            largest = max(largest, *(len(json.dumps(status)) for status in own))
            listed = await kube.call("GET", names.pods("proctor-tasks"), limit="1")
            alive.append(listed["metadata"].get("remainingItemCount", 0) + len(listed["items"]))
            for kind, name in asked.items() if alive[-1] else ():
                before = time.perf_counter()
                await kube.call("GET", f"{names.STORE_API}/namespaces/{teams[0]}/{kind}/{name}")
                waits[kind].append(1000 * (time.perf_counter() - before))
            await asyncio.sleep(2)
        seconds, trials = time.perf_counter() - started, sum(status["score"]["solved"] for status in own)
        following.cancel()
    assert trials == TEAMS * RUNS_EACH * TASKS
    report(
        f"{trials} trials of {TEAMS} teams",
        f"{seconds:.0f} s",
        f"{trials / seconds:.0f} a second",
        f"{max(alive)} pods at once",
    )
    report("  The largest status", f"{largest} bytes")
    for kind, times in waits.items():
        slow = statistics.quantiles(times, n=20)[-1]
        report(f"  A request for {kind} meanwhile", f"median {statistics.median(times):.0f} ms", f"95% {slow:.0f} ms")


async def _bare_pods(namespace, *, started, count=3000):
    """Pods a second. Unless they are `started`, no scheduler takes them."""
    spec = {"containers": [{"name": "bare", "image": "none"}], "automountServiceAccountToken": False}
    spec |= {"terminationGracePeriodSeconds": 1} if started else {"schedulerName": "none"}
    running = {f"bare-{number}": asyncio.Event() for number in range(count)}
    path, turns = names.pods(namespace), asyncio.Semaphore(ALIVE)

    async def live(name):
        async with turns:
            await kube.create(path, {"metadata": {"name": name, "labels": {"bare": "yes"}}, "spec": spec})
            if started:
                await running[name].wait()
            await kube.delete(f"{path}/{name}")

    async with Kube.connect() as kube, asyncio.TaskGroup() as group:
        watch = Watch(kube, path, Pod.of, lambda pod, _: pod.running and running[pod.name].set(), "bare")
        following, began = await watch.start(group), time.perf_counter()
        await asyncio.gather(*map(live, running))
        while watch.items:
            await asyncio.sleep(0.1)
        following.cancel()
        return count / (time.perf_counter() - began)


def long_run(bench):
    datasets = {count: _dataset(bench, count) for count in (100, 10_000)}
    with simulated_nodes(bench, datasets[100], real_runners=False):
        for count, dataset in datasets.items():
            before = [usage(part)[0] for part in ("operator", "store")]
            run = bench.start(dataset, "nop", concurrency=25)
            seconds = timed(run.ended, 3600)
            assert run.status["score"]["solved"] == count
            spent = [usage(part)[0] - earlier for part, earlier in zip(("operator", "store"), before, strict=True)]
            figures = (
                f"{what} {1000 * each / count:.1f} ms"
                for what, each in zip(("wall", "operator", "store"), (seconds, *spent), strict=True)
            )
            report(f"Each trial of a run of {count} tasks", *figures)
        report("  Peak memory", *(f"{part} {usage(part)[1]:.0f} MiB" for part in ("operator", "store")))


def one_runner(bench):
    dataset = _dataset(bench, 500)
    with simulated_nodes(bench, dataset, real_runners=True):
        run = bench.start(dataset, ["sleep 120"], concurrency=500)
        eventually(lambda: run.count("running") == 500, 300)
        peak, trials = usage("runner")[1], run.scored().trials
    late = max(phase_seconds(trial, "agent_execution") for trial in trials) - 120
    errors = sum(bool(trial.error or trial.retries) for trial in trials)
    report(
        "One real runner, with 500 agents that wait 120 s of their 130",
        f"{errors} errors",
        f"{late:.1f} s late at most",
        f"{peak:.0f} MiB",
    )
