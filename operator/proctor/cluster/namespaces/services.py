"""The programs of a node, and their settings."""

import json
import resource
from pathlib import Path
from typing import Any

from proctor.cluster import registries
from proctor.cluster.namespaces import topology
from proctor.cluster.namespaces.topology import CONTROL_PLANE, PKI, Node
from proctor.cluster.places import KUBECONFIG, TOOLS

ETCD = "http://127.0.0.1:2379"


def control_plane() -> list[list[str]]:
    Path("Corefile").write_text(
        f". {{\n kubernetes cluster.local {{\n  kubeconfig {KUBECONFIG} kubernetes-super-admin@kubernetes\n }}\n}}\n"
    )
    api_server = {
        "etcd-servers": ETCD,
        "advertise-address": CONTROL_PLANE.address,
        "service-cluster-ip-range": topology.SERVICE_RANGE,
        "authorization-mode": "Node,RBAC",
        "allow-privileged": "true",
        "client-ca-file": PKI / "ca.crt",
        "tls-cert-file": PKI / "apiserver.crt",
        "tls-private-key-file": PKI / "apiserver.key",
        "kubelet-client-certificate": PKI / "apiserver-kubelet-client.crt",
        "kubelet-client-key": PKI / "apiserver-kubelet-client.key",
        "kubelet-preferred-address-types": "InternalIP",
        "service-account-issuer": "https://kubernetes.default.svc",
        "service-account-key-file": PKI / "sa.pub",
        "service-account-signing-key-file": PKI / "sa.key",
        "proxy-client-cert-file": PKI / "front-proxy-client.crt",
        "proxy-client-key-file": PKI / "front-proxy-client.key",
        "requestheader-client-ca-file": PKI / "front-proxy-ca.crt",
        "requestheader-allowed-names": "front-proxy-client",
        "requestheader-username-headers": "X-Remote-User",
        "requestheader-group-headers": "X-Remote-Group",
        "requestheader-extra-headers-prefix": "X-Remote-Extra-",
    }
    client = {"kubeconfig": KUBECONFIG, "leader-elect": "false"}
    signing = {"root-ca-file": PKI / "ca.crt", "service-account-private-key-file": PKI / "sa.key"}
    plugins = {"flex-volume-plugin-dir": "/var/lib/kubelet/volume-plugins"}
    return [
        _command("etcd", {"data-dir": "etcd", "listen-client-urls": ETCD, "advertise-client-urls": ETCD}),
        _command("kube-apiserver", api_server),
        _command("kube-controller-manager", client | signing | plugins),
        _command("kube-scheduler", client | {"kube-api-qps": 500, "kube-api-burst": 1000}),
        ["coredns"],
    ]


def worker(node: Node) -> list[list[str]]:
    _write_runtime(node)
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": str(PKI / "ca.crt")}},
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": False,
        "failSwapOn": False,
        # Without CAP_SYS_RESOURCE, no process may lower its OOM score or raise a hard limit.
        "oomScoreAdj": 0,
        "maxOpenFiles": resource.getrlimit(resource.RLIMIT_NOFILE)[1],
        "featureGates": {"KubeletInUserNamespace": True},
        "singleProcessOOMKill": True,
        "podPidsLimit": 4096,
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "resolvConf": "",
        "clusterDomain": "cluster.local",
        "clusterDNS": [CONTROL_PLANE.address],
        # The disk is the whole machine's, and its other users must not start evictions.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"memory.available": "100Mi", "nodefs.available": "1Gi", "imagefs.available": "1Gi"},
    }
    proxy = {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": str(KUBECONFIG)},
        "clusterCIDR": topology.POD_RANGE,
        "mode": "iptables",
        "oomScoreAdj": 0,
        "conntrack": {"maxPerCore": 0},  # that table's size is the whole machine's
    }
    Path("kubelet.json").write_text(json.dumps(kubelet))
    Path("kube-proxy.json").write_text(json.dumps(proxy))
    identity = {"kubeconfig": KUBECONFIG, "node-ip": node.address, "node-labels": f"proctor.dev/pool={node.pool}"}
    return [
        _command("containerd", {"config": "containerd.toml"}),
        _command("kubelet", {"config": "kubelet.json"} | identity),
        _command("kube-proxy", {"config": "kube-proxy.json"}),
    ]


def _write_runtime(node: Node) -> None:
    # ptp routes every packet of a pod through the node's hooks, where a policy can filter it.
    addresses = {"type": "host-local", "ranges": [[{"subnet": node.pod_range}]], "routes": [{"dst": "0.0.0.0/0"}]}
    network = {"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": addresses}]}
    Path("cni").mkdir(exist_ok=True)
    Path("cni/pods.conflist").write_text(json.dumps(network))
    for address in (topology.PUBLIC_REGISTRY, topology.PRIVATE_REGISTRY):
        Path("hosts", address).mkdir(parents=True, exist_ok=True)
        Path("hosts", address, "hosts.toml").write_text(registries.hosts_toml(address))
    Path("containerd.toml").write_text(f"""version = 2
root = "{node.folder}/containerd"
plugins."io.containerd.internal.v1.opt".path = "{node.folder}/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{topology.PUBLIC_REGISTRY}/{topology.PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{node.folder}/cni"}}
registry.config_path = "{node.folder}/hosts"
# crun starts pods sooner. Most clusters have runc, so a RuntimeClass can ask for that.
[plugins."io.containerd.grpc.v1.cri".containerd]
default_runtime_name = "crun"
runtimes.crun = {{runtime_type = "io.containerd.runc.v2", options = {{BinaryName = "{TOOLS}/bin/crun"}}}}
runtimes.runc = {{runtime_type = "io.containerd.runc.v2", options = {{BinaryName = "{TOOLS}/bin/runc"}}}}
""")


def _command(program: str, flags: dict[str, Any]) -> list[str]:
    return [program, *(f"--{name}={value}" for name, value in flags.items())]
