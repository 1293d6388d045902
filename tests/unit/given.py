"""Builds every model that a unit test needs, so that a new field is added in one place."""

import hashlib
from datetime import UTC, datetime, timedelta

from harbor.models.job.lock import TrialLock
from harbor.models.task.config import TaskConfig
from harbor.models.trial.result import TrialResult

from proctor.api.allow_list import Rule
from proctor.api.competition import Attempt, Attempts, CompetitionSpec, Entry, Rulebook
from proctor.api.dataset import Dataset, DatasetSpec
from proctor.api.ledger import ModelNews, OpenTrial, Outcome, Progress, Try, Verdict
from proctor.api.plan import Bundle, Launchable, Submission
from proctor.api.pod import Pod
from proctor.api.resource import Cause
from proctor.api.run import EvaluationRun, RunSpec, TaskFilter
from proctor.api.settings import RegistrySettings, Settings
from proctor.api.tasks import AGENT, BuildReport, Catalog, Digests, Environment, History, Image, Task
from proctor.formats.job import trial_config
from proctor.rules import plan as planning
from proctor.rules.admission import admit
from proctor.rules.reconcile import Slot
from proctor.store.service import Store

NOW = datetime(2026, 10, 12, 9, tzinfo=UTC)
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
UID = "0b0e7a52-6f0c-4d5e-9c41-5d2f8a7b3c10"
OTHER_UID = "7c1d9e34-2a8b-4f67-8d05-e94b6c0a1f22"
HOME = "proctor"
SETTINGS = {
    "image": "registry.test/proctor:1",
    "namespaces": {"home": HOME, "tasks": "proctor-tasks", "builds": "proctor-builds", "keys": "proctor-keys"},
    "storeUrl": "http://store.test",
    "pools": {
        name: {"nodeSelector": {"pool": name}, "tolerations": [{"key": name, "operator": "Exists"}]}
        for name in ("system", "tasks", "gpu", "builds")
    },
    "registry": {"repository": "registry.test/tasks", "secret": "registry-login", "plainHttp": []},
    "tasks": {
        "defaults": {"cpus": 1, "memoryMb": 2048, "storageMb": 10240},
        "cpuRequestScale": 1,
        "gpuResource": "nvidia.com/gpu",
    },
    "patience": {
        "retries": 2,
        "schedulingSeconds": 3600,
        "pullErrorSeconds": 120,
        "silenceSeconds": 120,
        "defaultAgentSeconds": 21600,
        "providerSeconds": 600,
    },
    "builds": {"parallel": 4, "resources": {}},
    "runner": {"resources": {}},
    "internet": {},
    "gateway": {"host": "gateway.test", "authority": "a certificate", "cacheMb": 1},
    "submissions": {
        "gpus": 1,
        "concurrency": 10,
        "buildSeconds": 7200,
        "buildHosts": [],
        "startSeconds": 1800,
        "model": {"cpus": 8, "memoryMb": 65536, "storageMb": 10240},
        "sharedMemoryMb": 1024,
        "harness": {"cpus": 1, "memoryMb": 1024, "storageMb": 1024},
        "quotaMb": 1024,
    },
    "queue": {"taskSlots": 100, "teamSlots": 50},
    "images": {"copies": 2, "pullAheadSeconds": 3600},
    "agentPackages": {},
}
GATEWAY = "10.96.0.9"
SERVED = {"agent": {"name": "mini-swe-agent"}, "model": {"name": "qwen", "serve": {"image": "models.test/qwen"}}}
PROVIDED = {"agent": {"name": "mini-swe-agent"}, "model": {"name": "openai/gpt", "secretRef": "keys"}}


def later(seconds):
    return NOW + timedelta(seconds=seconds)


def digest(text):
    return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"


def settings(**sections):
    return Settings.model_validate(SETTINGS | {name: SETTINGS[name] | values for name, values in sections.items()})


def plain_registry(host):
    return RegistrySettings.model_validate(SETTINGS["registry"] | {"repository": f"{host}/tasks", "plainHttp": [host]})


def cause(reason="Preempted", message="It made room for another pod."):
    return Cause(reason=reason, message=message)


def outcome(phase="Succeeded", reason="Ended"):
    return Outcome(phase=phase, cause=cause(reason, f"It is {phase}."))


def verdict(reward=1, **fields):
    return Verdict(reward=reward, **fields)


def news(kind, retry=0, **fields):
    return ModelNews(kind=kind, retry=retry, cause=cause() if kind in ("Fault", "ModelCrashed") else None, **fields)


def rule(host=None, **fields):
    return Rule(host=host, **fields)


def digests(members):
    return Digests(digests=members)


def bundle(agent="mini_swe_agent"):
    return Bundle(submission=Submission(agent=agent, model="qwen", inference=digest("inference")))


def store(folder):
    opened = Store(folder, settings())
    opened.ledger.execute("PRAGMA synchronous = OFF")
    return opened


def environment(image="base", **fields):
    return Environment(**{"image": digest(image), "build_seconds": 600} | fields)


def task(name="org/one", **fields):
    defaults = {
        "name": name,
        "folder": name.rpartition("/")[2],
        "digest": digest(name),
        "files": digest(f"files of {name}"),
        "checksum": "checksum",
        "content_hash": digest(f"content of {name}"),
        "environments": {AGENT: environment()},
        "agent_seconds": [100],
        "verifier_seconds": 50,
    }
    return Task(**defaults | fields)


def tasks(count):
    return [task(f"org/task-{number}") for number in range(count)]


def image(name="base", **fields):
    defaults = {"key": digest(name), "build_seconds": 600, "state": "Built", "workdir": "/app"}
    return Image(**defaults | {"repositories": ["/app"]} | fields)


def images(*members):
    return {member.key: member for member in members}


def build_report(built, log=""):
    return BuildReport(image=built, log=log)


def catalog(members, *their_images):
    return Catalog(digest=digest("dataset"), tasks=members, images=images(*their_images))


def dataset_spec(visibility="Public", verification=None):
    return DatasetSpec(digest=digest("dataset"), visibility=visibility, verification=verification)


def dataset(name="swe-mera", visibility="Public"):
    return Dataset(metadata={"name": name}, spec=dataset_spec(visibility))


def task_filter(**fields):
    return TaskFilter(**fields)


def run(namespace="team-a", uid=UID, status=None, name="first", created=NOW, **spec):
    return EvaluationRun(
        metadata={"name": name, "namespace": namespace, "uid": uid, "generation": 1, "creationTimestamp": created},
        spec={"dataset": "swe-mera", "agent": {"name": "oracle"}} | spec,
        status=status or {},
    )


def run_spec(**fields):
    return RunSpec(**fields)


def admission(uid=UID, **spec):
    return admit(run(uid=uid, **spec), [dataset()], settings())


def plan(members=None, uid=UID, secret="the run's secret", of=None, history=None, **spec):
    members, admitted = members or tasks(3), of or admission(uid, **spec)
    keys = {each.image for member in members for each in member.environments.values()}
    keys |= {each.key for each in admitted.own_images}
    launchable = {key: Launchable(reference=f"registry.test/tasks@{key}", source=key) for key in keys}
    built = {key: image(key=key, digest=key) for key in keys}
    materials = planning.Materials(members, built, launchable, History(**history or {}))
    return planning.plan(admitted, materials, settings(), GATEWAY, secret)


def stage(name="one", opens="2026-10-01T00:00", closes="2026-11-01T00:00", **fields):
    return {"name": name, "opens": opens, "closes": closes, "dataset": "hidden"} | fields


def final(starts="2026-12-01T00:00", reveals="2026-12-10T00:00", **fields):
    return {"starts": starts, "reveals": reveals, "dataset": "hidden-final"} | fields


def competition_spec(*stages, zone="UTC", **fields):
    return CompetitionSpec(time_zone=zone, stages=stages or [stage()], **fields)


def book(spec=None, public=("swe-mera",), created=LONG_AGO):
    teams = ["team-a", "team-b", "team-c"]
    return Rulebook(name="cup", created=created, spec=spec or competition_spec(), teams=teams, public=public)


def attempt(team="team-a", solved=1, created=NOW, stage="one", number=0, **fields):
    entry = Entry(competition="cup", team=team, number=number, stage=stage, day=fields.pop("day", created.date()))
    known = {"uid": f"{team}-{number}", "run": "run", "created": created, "entry": entry, "dataset": digest("dataset")}
    scored = {"standing": "Spent", "over": True, "solved": solved, "total": 10}
    return Attempt(**known | scored | {"submission": digest(f"{team}-{number}")} | fields)


def past(*attempts, **fields):
    return Attempts(**{"attempts": attempts, "withdrawn": {}, "disqualified": [], "chosen": {}} | fields)


def slot(index=0, retry=0, role=AGENT):
    return Slot(index, retry, role)


def a_try(index=0, retry=0, turn="Agent"):
    return Try(index=index, retry=retry, turn=turn)


def open_trial(index=0, retry=0, roles=(AGENT,)):
    return OpenTrial(current=a_try(index, retry), roles=list(roles))


def progress(total=3, done=0, running=0, **fields):
    counts = {"total": total, "done": done, "running": running}
    return Progress(**{"version": 1, "counts": counts, "started": True, "abandoned": 0, "open": []} | fields)


def pod(name="pod", **fields):
    well = {"phase": "Running", "scheduled": NOW, "running": True, "ready": True, "owner": UID}
    return Pod(**{"name": name, "uid": f"uid-{name}", "created": NOW} | well | fields)


def reported_pod(phase="Running", state=None, conditions=(), deleting=False, **status):
    """A pod read from the JSON that the API server gives. A condition is (type, status, reason)."""
    time = f"{NOW:%FT%TZ}"
    metadata = {"name": "pod", "uid": "uid", "creationTimestamp": time, "labels": {"proctor.dev/run": UID}}
    ready = "running" in (state or {})
    listed = {
        kind: {"type": kind, "status": holds, "lastProbeTime": None, "lastTransitionTime": time}
        | ({"reason": reason, "message": f"Because of {reason}."} if reason else {})
        for kind, holds, reason in [("PodScheduled", "True", None), ("Ready", str(ready), None), *conditions]
    }
    status |= {"phase": phase, "conditions": list(listed.values()), "qosClass": "Guaranteed"}
    if state:
        status["containerStatuses"] = [{"name": "task", "ready": ready, "restartCount": 0, "state": state}]
    return Pod.of({"metadata": metadata | ({"deletionTimestamp": time} if deleting else {}), "status": status})


def task_config(steps=0, strategy=None):
    named = [{"name": f"step-{number}"} for number in range(steps)]
    return TaskConfig.model_validate({"steps": named or None, "multi_step_reward_strategy": strategy})


def trial_result(rewards=None, error=None, message="It failed.", steps=None, of=None, index=0):
    """Harbor's record of a trial of the plan `of`. `steps` holds the rewards of each step that began."""
    config = trial_config(of or plan(), index)
    failure = {"exception_type": error, "exception_message": message, "exception_traceback": "", "occurred_at": NOW}
    graded = [{"step_name": "step", "verifier_result": step and {"rewards": step}} for step in steps or []]
    return TrialResult(
        task_name=config.task.path.name,
        trial_name=config.trial_name,
        trial_uri=f"file:///{config.trial_name}",
        task_id=config.task.get_task_id(),
        source=config.task.source,
        task_checksum="checksum",
        config=config,
        agent_info={"name": "oracle", "version": "1"},
        verifier_result=rewards and {"rewards": rewards},
        exception_info=failure if error else None,
        step_results=graded or None,
    )


def trial_lock(result):
    locked = {"name": result.task_name, "type": "local", "digest": digest(result.task_name)}
    return TrialLock(task=locked, agent=result.config.agent, environment=result.config.environment, verifier={})
