"""What Proctor adds around an agent and its model."""

import contextlib
import shlex
import statistics
from itertools import pairwise

from benchmarks.timing import between, phase_seconds, report
from proctor.api.names import GATEWAY_URL, resource
from tests.cluster import installation
from tests.cluster.driving import Run, apply, kubectl, proctor
from tests.cluster.outside import Outside
from tests.cluster.provider import KEY, MODEL, Provider
from tests.cluster.submissions import write_submission
from tests.tasks import passes_if, write_task

# Prints the median milliseconds of 300 calls of 20 kB on one connection.
CALLS = """
import http.client, json, ssl, statistics, sys, time
scheme, place, key = sys.argv[1:]
tls = {"context": ssl._create_unverified_context()} if scheme == "https" else {}
connection = (http.client.HTTPSConnection if tls else http.client.HTTPConnection)(place, **tls)
body, times = json.dumps({"model": "scripted", "messages": [{"role": "user", "content": "word " * 4000}]}), []
for _ in range(300):
    started = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", body, {"Authorization": "Bearer " + key})
    assert b"choices" in connection.getresponse().read()
    times.append(time.perf_counter() - started)
print(statistics.median(times) * 1000)
"""


@contextlib.contextmanager
def outside_world(bench, make):
    """`make` gets the servers' side, and returns a stand-in and the rules that open it."""
    with Outside() as outside, installation.changed(outside.values):
        made, rules = make(outside)
        apply(resource("AllowList", {"name": bench.namespace}, {"rules": rules}))
        try:
            yield outside, made
        finally:
            kubectl("delete", "allowlist", bench.namespace)


def _dataset(bench, count, **task):
    for number in range(count):
        write_task(bench.folder / "tasks", f"task-{number}", toml="[environment]\nmemory_mb = 1024", **task)
    return bench.push(bench.folder / "tasks")


def provider(bench):
    with outside_world(bench, lambda own: (Provider(own), [{"cidr": f"{own.address}/32"}])) as (outside, stand_in):
        values = (f"--from-literal=OPENAI_{each}" for each in (f"API_KEY={KEY}", f"BASE_URL={stand_in.url}"))
        kubectl("create", "secret", "generic", "keys", "-n", bench.namespace, *values)
        dataset = _dataset(bench, max(bench.repeats, 3))
        for agent in ("mini-swe-agent", "terminus-2"):
            trials = bench.start(dataset, agent, model=MODEL, concurrency=1).scored().trials
            assert not any(trial.error for trial in trials)
            slowest = max(phase_seconds(trial, "agent_setup") for trial in trials)
            report(f"Set-up of {agent}, the slowest trial", f"{slowest:.2f} s")
            results = sorted((trial.result for trial in trials), key=lambda result: result["started_at"])
            gaps = (between(a["finished_at"], b["agent_execution"]["started_at"]) for a, b in pairwise(results))
            report("  From a trial's end to the next agent's start", f"{statistics.median(gaps):.2f} s")
        direct = stand_in.url.removesuffix("/v1").replace("provider.test", outside.address)
        commands = [shlex.join(["python3", "-c", CALLS, *url.split("://"), KEY]) for url in (direct, GATEWAY_URL)]
        trials = bench.start(dataset, commands, model=MODEL, concurrency=1).scored().trials
        without, through = (statistics.median(float(t.commands[n]["stdout"]) for t in trials) for n in (0, 1))
        report("A model call", f"direct {without:.1f} ms", f"gateway {through:.1f} ms", f"+{through - without:.1f} ms")


def gpus(bench):
    # Like real ones, its tests outlast the model's pod.
    dataset, gaps = _dataset(bench, 8, test=f"sleep 5; {passes_if('true')}"), []
    # Like a real model, it takes a while to load.
    folder = write_submission(bench.folder / "entry")
    server = folder / "inference/server.py"
    server.write_text(f"import time; time.sleep(20)\n{server.read_text()}")
    for _ in range(bench.repeats):
        name = proctor("submit", folder, "--dataset", dataset, "-n", bench.namespace).split()[-1]
        run = Run(name, bench.namespace, bench.folder)
        assert not any(trial.error for trial in run.scored().trials)
        events = run.record()["events"]
        first, last = ({event["kind"]: event["time"] for event in order} for order in (events[::-1], events))
        released = last.get("GpusReleased")
        assert released, "The run ended before its GPUs were seen to go."
        gaps.append((between(first["ModelReady"], first["AgentStarted"]), between(last["AgentEnded"], released)))
    report("From the model's checks to its first task", f"{statistics.median(gap[0] for gap in gaps):.2f} s")
    report("From the last agent's end to the GPUs' release", f"{statistics.median(gap[1] for gap in gaps):.2f} s")
