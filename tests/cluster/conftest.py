"""One cluster serves all tests. Each session has its own namespaces and dataset names, and removes them."""

import os

import pytest

from proctor.api.names import resource
from tests.cluster import installation
from tests.cluster.driving import Run, Team, apply, kubectl, manifest, proctor, shell, unique
from tests.cluster.outside import Outside
from tests.cluster.provider import KEY, Provider
from tests.tasks import write_task

# Waits that end in a fault are cut short, so that tests can see them end.
PATIENCE = {"pullErrorSeconds": 1, "schedulingSeconds": 15, "providerSeconds": 4}


@pytest.fixture(scope="session", autouse=True)
def outside():
    if "PROCTOR_BASE_IMAGE" not in os.environ:
        pytest.exit('These tests need the local cluster: proctor cluster up && eval "$(proctor cluster env)"')
    builds = {"mirrors": {"mirrored.test": os.environ["PROCTOR_BASE_IMAGE"].partition("/")[0]}}
    with Outside() as outside, installation.changed(outside.values | {"patience": PATIENCE, "builds": builds}):
        yield outside


@pytest.fixture(scope="session")
def provider(outside, namespace):
    provider = Provider(outside)
    values = [f"OPENAI_API_KEY={KEY}", f"OPENAI_BASE_URL={provider.url}"]
    values += [value.replace("OPENAI", "ANTHROPIC") for value in values]
    kubectl("create", "secret", "generic", "keys", "-n", namespace, *(f"--from-literal={value}" for value in values))
    return provider


@pytest.fixture(scope="module")
def allow():
    """Sets the rules of an AllowList that lasts as long as the module."""
    name = unique("test")

    def allow(*rules):
        apply(resource("AllowList", {"name": name}, {"rules": rules}))

    yield allow
    kubectl("delete", "allowlist", name, "--ignore-not-found")


@pytest.fixture(scope="session")
def new_namespace():
    made = []

    def new_namespace():
        made.append(unique("test"))
        kubectl("create", "namespace", made[-1])
        return made[-1]

    yield new_namespace
    kubectl("delete", "namespace", *made, "--wait=false", "--ignore-not-found")


@pytest.fixture(scope="session")
def namespace(new_namespace):
    return new_namespace()


@pytest.fixture(scope="session")
def new_team(new_namespace, tmp_path_factory):
    """Its kubeconfig has no more than a team's rights in its namespace."""

    def new_team():
        name = new_namespace()
        kubectl("create", "serviceaccount", "member", "-n", name)
        kubectl(
            "create", "rolebinding", "team", "--clusterrole=proctor-team", f"--serviceaccount={name}:member", "-n", name
        )
        path = tmp_path_factory.mktemp("team") / "kubeconfig"
        path.write_text(kubectl("config", "view", "--raw", "--minify"))
        own = ("config", f"--kubeconfig={path}")
        kubectl(*own, "unset", "users")
        kubectl(*own, "set-credentials", name, "--token", kubectl("create", "token", "member", "-n", name).strip())
        kubectl(*own, "set-context", "--current", f"--user={name}", f"--namespace={name}")
        return Team(name, path)

    return new_team


@pytest.fixture(scope="session")
def dataset_name(namespace):
    made = []

    def dataset_name():
        made.append(unique("test"))
        return made[-1]

    yield dataset_name
    kubectl("delete", "datasets", *made, "--ignore-not-found")


@pytest.fixture(scope="session")
def push(dataset_name):
    def push(folder, *options):
        name = dataset_name()
        proctor("dataset", "push", name, folder, *(options or ["--public"]))
        return name

    return push


@pytest.fixture(scope="session")
def start(namespace, tmp_path_factory):
    """`agent` is a name, a whole spec, or a list of commands for the shell agent."""
    jobs, elsewhere = tmp_path_factory.mktemp("jobs"), []

    def start(dataset, agent="oracle", *, only=(), where=namespace, **spec):
        if isinstance(agent, list):
            agent = {"name": "shell", "kwargs": {"commands": agent}}
        agent = {"name": agent} if isinstance(agent, str) else agent
        name = unique("run")
        apply(manifest(name, where, dataset=dataset, agent=agent, **({"tasks": {"include": list(only)}} | spec)))
        if where == "proctor":
            elsewhere.append(f"evaluationrun/{name}")
        return Run(name, where, jobs)

    yield start
    if elsewhere:
        kubectl("delete", *elsewhere, "--namespace=proctor", "--ignore-not-found")


@pytest.fixture(scope="session")
def simple(push, tmp_path_factory):
    """Six tasks that pass once /tmp/done exists, one that its solution fails, and one that leaves no reward."""
    root = tmp_path_factory.mktemp("simple")
    for number in range(6):
        write_task(root, f"pass-{number}", toml='[metadata]\nlanguage = "Python"')
    write_task(root, "fail", solve="true", toml='[metadata]\nlanguage = "go"')
    write_task(root, "error", test="exit 1")
    return push(root)


@pytest.fixture(scope="session")
def demo():
    """What the demo printed. It leaves the Dataset `demo`, of real projects' bug fixes."""
    return shell("examples/demo.sh")
