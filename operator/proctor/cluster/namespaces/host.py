"""The host's side: packages, a bridge, the registries, and the nodes plugged into it."""

import contextlib
import json
import os
import shutil
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from proctor.api.errors import ProctorError
from proctor.cluster import registries
from proctor.cluster.namespaces import cgroups, daemons, images, topology
from proctor.cluster.namespaces.topology import BRIDGE, CONTROL_PLANE, HOST, NODES, Node
from proctor.cluster.places import CACHE, HTPASSWD, KUBECONFIG, STATE
from proctor.cluster.programs import run, succeeds, wait_until
from proctor.cluster.provider import Addresses

# Debian's packages, each by a file that shows it is there.
DEBIAN_PACKAGES = {
    "catatonit": "/usr/bin/catatonit",
    "containerd": "/usr/bin/containerd",
    "containernetworking-plugins": "/usr/lib/cni/ptp",
    "debian-archive-keyring": "/usr/share/keyrings/debian-archive-trixie-stable.gpg",
    "docker-registry": "/usr/bin/docker-registry",
    "iproute2": "/bin/ip",
    "iptables": "/usr/sbin/iptables",
    "mmdebstrap": "/usr/bin/mmdebstrap",
    "netavark": "/usr/lib/podman/netavark",  # buildah does not start without it
    "nftables": "/usr/sbin/nft",
    "tinyproxy-bin": "/usr/bin/tinyproxy",
}


class Namespaces:
    packages: Sequence[str] = (
        "kubernetes-server 1.34.*",
        "kubernetes-node 1.34.*",
        "etcd 3.*",
        "coredns 1.*",
        "crun 1.*",
        "runc 1.*",
        "buildah 1.*",
    )

    def start(self) -> Addresses:
        _install_packages()
        if not succeeds("ip", "link", "show", BRIDGE):
            steps = [f"link add {BRIDGE} type bridge", f"address add {HOST}/24 dev {BRIDGE}", f"link set {BRIDGE} up"]
            run("ip", "-batch", "-", stdin="\n".join(steps))
        _start_registry("public-registry", topology.PUBLIC_REGISTRY, CACHE / "registry", {})
        private = registries.auth(str(HTPASSWD))
        _start_registry("private-registry", topology.PRIVATE_REGISTRY, STATE / "registry", private)
        if not self.holds(topology.PAUSE_IMAGE):
            images.publish_pause()
        _issue_certificates()
        for node in NODES:
            _start_node(node)
        names = [f"node/{node.name}" for node in NODES]
        logs = f"the nodes. Their logs are in {STATE}"
        wait_until(lambda: succeeds("kubectl", "wait", "--for=condition=Ready", "--timeout=5s", *names), logs)
        daemons.start("enforcer", sys.executable, "-m", "proctor.cluster.namespaces.enforcer")
        topology.VOLUME.mkdir(exist_ok=True)
        fixtures = Path(__file__).with_name("fixtures.yaml").read_text()
        run("kubectl", "apply", "--filename", "-", stdin=fixtures.replace("VOLUME", json.dumps(str(topology.VOLUME))))
        proxy = f"http://{HOST}:{topology.PROXY_PORT}"
        return Addresses(topology.PUBLIC_REGISTRY, topology.PRIVATE_REGISTRY, HOST, proxy)

    def stop(self) -> None:
        for name in ("enforcer", "proxy", "public-registry", "private-registry"):
            daemons.stop(name)
        for node in NODES:
            _stop_node(node)
        succeeds("ip", "link", "delete", BRIDGE)
        for folder in topology.PRIVATE_FOLDERS[1:]:
            with contextlib.suppress(OSError):  # the machine's own, if it is not empty
                os.rmdir(folder)

    def set_online(self, online: bool) -> None:
        if not online:
            daemons.stop("proxy")
            return
        settings = (
            f"Listen {HOST}\nPort {topology.PROXY_PORT}\nAllow {topology.NODE_RANGE}\nTimeout 3600\nMaxClients 500\n"
        )
        (STATE / "proxy.conf").write_text(settings)
        daemons.start("proxy", "tinyproxy", "-d", "-c", STATE / "proxy.conf")

    def debian(self) -> str:
        return images.debian()

    def holds(self, image: str) -> bool:
        return registries.holds(topology.PUBLIC_REGISTRY, image)

    def publish(self, image: str, options: Sequence[str | Path]) -> None:
        images.publish(image, options)


def _install_packages() -> None:
    missing = [package for package, file in DEBIAN_PACKAGES.items() if not Path(file).exists()]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise ProctorError(f"Install Docker, or what Debian calls {', '.join(missing)}.")
    run("apt-get", "update")
    run("apt-get", "install", "--yes", "--no-install-recommends", *missing)


def _start_registry(name: str, address: str, folder: Path, env: dict[str, str]) -> None:
    storage = {"filesystem": {"rootdirectory": str(folder)}}
    settings = {"version": 0.1, "log": {"level": "warn"}, "storage": storage, "http": {"addr": address}}
    (STATE / f"{name}.json").write_text(json.dumps(settings))
    daemons.start(name, "docker-registry", "serve", STATE / f"{name}.json", env=env)

    def listens() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((HOST, int(address.partition(":")[2]))) == 0

    wait_until(listens, f"the registry at {address}. Its log is {STATE / name}.log", seconds=20)


def _issue_certificates() -> None:
    if KUBECONFIG.exists():
        return
    version = run("kubeadm", "version", "--output", "short").strip()
    common = [f"--cert-dir={topology.PKI}", f"--kubernetes-version={version}"]
    common += [f"--apiserver-advertise-address={CONTROL_PLANE.address}"]
    run("kubeadm", "init", "phase", "certs", "all", *common)
    run("kubeadm", "init", "phase", "kubeconfig", "super-admin", f"--kubeconfig-dir={STATE}", *common)
    (STATE / "super-admin.conf").rename(KUBECONFIG)


def _start_node(node: Node) -> None:
    if daemons.find(node.name):
        return
    _stop_node(node)  # a killed node leaves its groups behind
    for folder in (node.folder, *map(Path, topology.PRIVATE_FOLDERS)):
        folder.mkdir(exist_ok=True)
    pid = daemons.start(node.name, sys.executable, "-m", "proctor.cluster.namespaces.node", node.name)
    ours = os.readlink("/proc/self/ns/net")
    wait_until(lambda: os.path.realpath(f"/proc/{pid}/ns/net").rpartition("/")[2] != ours, node.name)
    if not daemons.find(node.name):
        raise ProctorError(f"The node {node.name} did not start. Its log is {STATE / node.name}.log")
    run("ip", "link", "add", node.name, "master", BRIDGE, "up", "type", "veth", "peer", "name", "eth0", "netns", pid)


def _stop_node(node: Node) -> None:
    daemons.stop(node.name)
    cgroups.remove(node)
    succeeds("ip", "link", "delete", node.name)
