"""`up`, `down` and `env`: all that the two providers share."""

import hashlib
import json
import os
import shutil
import ssl
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from proctor.api.errors import ProctorError
from proctor.api.model import Json
from proctor.api.names import HOME_NAMESPACE, STORE_API
from proctor.clients import conda
from proctor.cluster import registries
from proctor.cluster.kind import Kind
from proctor.cluster.namespaces.host import Namespaces
from proctor.cluster.package_clients import machine_registries
from proctor.cluster.places import CHECKOUT, KUBECONFIG, STATE, TOOLS
from proctor.cluster.programs import run, succeeds, wait_until
from proctor.cluster.provider import Addresses, Provider

CLIENTS = ("kubernetes-client 1.34.*", "kubernetes-helm 4.*")
CHART = CHECKOUT / "charts/proctor"
CHOICE = STATE / "provider"
EXPORTS = STATE / "exports.json"
GPUS = 6  # advertised only: there is no device behind them


def up(say: Callable[[str], None], *, online: bool, registries_too: bool = False) -> None:
    if not CHART.is_dir():
        raise ProctorError("`proctor cluster` builds Proctor from source. Run the one in a checkout's .venv.")
    provider = _provider()
    say("Installing programs")
    conda.install(TOOLS, [*CLIENTS, *provider.packages])
    registries.password()
    say("Starting nodes and registries")
    addresses = provider.start()
    provider.set_online(online)
    _make_gpu_pool()
    base_file = Path(__file__).with_name("base.Dockerfile")
    base = publish("base", base_file, [], say)
    image = publish("proctor", CHECKOUT / "Dockerfile", [CHECKOUT / "requirements.txt", *_sources()], say)
    say("Installing the chart")
    _install(_values(addresses, image, machine_registries() if registries_too else []))
    exports = {"PROCTOR_BASE_IMAGE": f"{addresses.public_registry}/{base}", "PROCTOR_HOST_ADDRESS": addresses.host}
    EXPORTS.write_text(json.dumps(exports))


def down() -> None:
    if CHOICE.exists():
        _provider().stop()
        shutil.rmtree(STATE)


def exports() -> dict[str, str]:
    if not EXPORTS.exists():
        raise ProctorError("There is no local cluster. Start one with `proctor cluster up`.")
    path = dict.fromkeys([str(Path(sys.executable).parent), str(TOOLS / "bin"), *os.environ["PATH"].split(os.pathsep)])
    return {"KUBECONFIG": str(KUBECONFIG), "PATH": os.pathsep.join(path), **json.loads(EXPORTS.read_text())}


def _provider() -> Provider:
    if not CHOICE.exists():
        has_docker = succeeds("docker", "info")
        if not has_docker and (sys.platform != "linux" or os.geteuid() != 0):
            raise ProctorError("A local cluster needs a running Docker, or else root on Linux.")
        STATE.mkdir(parents=True, exist_ok=True, mode=0o700)
        CHOICE.write_text("kind" if has_docker else "namespaces")
    return Kind() if CHOICE.read_text() == "kind" else Namespaces()


def _make_gpu_pool() -> None:
    node = run("kubectl", "get", "nodes", "--selector", "proctor.dev/pool=gpu", "--output", "name").strip()
    run("kubectl", "taint", "nodes", node.removeprefix("node/"), "--overwrite", "nvidia.com/gpu=present:NoSchedule")
    capacity = {"status": {"capacity": {"nvidia.com/gpu": str(GPUS)}}}
    run("kubectl", "patch", node, "--subresource", "status", "--patch", json.dumps(capacity))


def _sources() -> list[Path]:
    """What goes into Proctor's image, as .dockerignore has it."""
    package = CHECKOUT / "operator/proctor"
    files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return sorted(path for path in files if not path.is_relative_to(package / "cluster"))


def _fingerprint(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        digest.update(f"{path.relative_to(CHECKOUT)}\0".encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def publish(name: str, dockerfile: Path, inputs: list[Path], say: Callable[[str], None]) -> str:
    """Puts an image in the public registry unless it is there, and returns its `name:tag`."""
    provider, image = _provider(), f"{name}:{_fingerprint([dockerfile, *inputs])}"
    if not provider.holds(image):
        say(f"Building the image {image}")
        options: list[str | Path] = ["--file", dockerfile, "--build-arg", f"BASE={provider.debian()}"]
        if authorities := ssl.get_default_verify_paths().cafile:
            options += ["--secret", f"id=ca,src={authorities}"]
        provider.publish(image, [*options, CHECKOUT])
    return image


def _values(addresses: Addresses, image: str, rules: list[Json]) -> dict[str, Any]:
    authorities = os.environ.get("SSL_CERT_FILE")
    plain_http = [addresses.private_registry, addresses.public_registry]
    return {
        "image": f"{addresses.public_registry}/{image}",
        "registry": {
            "repository": f"{addresses.private_registry}/proctor/tasks",
            "username": registries.USER,
            "password": registries.password(),
            "plainHttp": plain_http,
        },
        # Tasks ask for more CPUs than a laptop has. Their limits stay as they are.
        "tasks": {"cpuRequestScale": 0.02},
        "builds": {
            "parallel": 2,
            "resources": {"requests": {"cpu": "50m"}},
            "allowedCidrs": sorted({f"{address.partition(':')[0]}/32" for address in plain_http}),
        },
        "runner": {"resources": {"requests": {"ephemeral-storage": "256Mi"}}},
        "gateway": {
            "replicas": 1,
            "privateCidrs": [f"{addresses.host}/32"],
            "cacheMb": 2048,
            "resources": {"requests": {"ephemeral-storage": "2200Mi"}},
        },
        "submissions": {
            "model": {"cpus": 2, "memoryMb": 3072, "storageMb": 2048},
            "sharedMemoryMb": 1024,
            "harness": {"memoryMb": 768, "storageMb": 512},
        },
        "allowList": rules,
        "pools": {"gpu": {"nodeSelector": {"proctor.dev/pool": "gpu"}}},
        "internet": {"proxy": addresses.proxy, "authorities": Path(authorities).read_text() if authorities else None},
    }


def _install(values: dict[str, Any]) -> None:
    # Helm installs CRDs but never upgrades them.
    run("kubectl", "apply", "--server-side", "--force-conflicts", "--filename", CHART / "crds")
    release = ["proctor", str(CHART), "--namespace", HOME_NAMESPACE, "--create-namespace", "--skip-crds"]
    run("helm", "upgrade", "--install", *release, "--history-max", 3, "--values", "-", stdin=json.dumps(values))
    run("kubectl", "rollout", "status", "deployment", "--namespace", HOME_NAMESPACE, "--timeout", "5m")
    wait_until(lambda: succeeds("kubectl", "get", "--raw", STORE_API), "the API server to reach the store")
