"""Names, labels, ports and paths that the parts agree on."""

from typing import Any

GROUP = "proctor.dev"
VERSION = "v1alpha1"
HOME_NAMESPACE = "proctor"

DATASETS = f"/apis/{GROUP}/{VERSION}/datasets"
COMPETITIONS = f"/apis/{GROUP}/{VERSION}/competitions"
ALLOW_LISTS = f"/apis/{GROUP}/{VERSION}/allowlists"
STORE_API = f"/apis/store.{GROUP}/{VERSION}"

RUN_LABEL = f"{GROUP}/run"  # the run's UID, since names are reused
PART_LABEL = "app.kubernetes.io/component"
IMAGE_ANNOTATION = f"{GROUP}/image"

RESUMED_ANNOTATION = f"{GROUP}/resumed"
ROLE_LABEL = f"{GROUP}/role"
DIRECT_LABEL = f"{GROUP}/direct"  # on the pods that the allow-list's CIDRs apply to

DOCTOR = "doctor"  # its task, and the start of its run's name

# A handshake inside a cluster takes about a millisecond, and the kernel makes it however busy the pod is.
PROBE_SECONDS = 0.2
# A new pod can be open for a while before its policy applies.
POLICY_SECONDS = 30

CANARY_PORT = 7071
TRAFFIC_PORT = 7072  # a runner's, for the gateway
TAIL_PORT = 7073  # a runner's, for the store
MODEL_PORT = 8000
GATEWAY_PORT = 3128
GATEWAY_HOST = "gateway.proctor"  # in each pod's /etc/hosts
GATEWAY_URL = f"http://{GATEWAY_HOST}:{GATEWAY_PORT}"
STORE_AUDIENCE = f"store.{GROUP}"
STORE_TOKEN = "/var/run/proctor/token"


def resource(kind: str, metadata: dict[str, Any], spec: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": f"{GROUP}/{VERSION}", "kind": kind, "metadata": metadata, "spec": spec}


def runs(namespace: str | None) -> str:
    return f"/apis/{GROUP}/{VERSION}{in_namespace(namespace)}/evaluationruns"


def pods(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/pods"


def secrets(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/secrets"


def network_policies(namespace: str) -> str:
    return f"/apis/networking.k8s.io/v1/namespaces/{namespace}/networkpolicies"


def in_namespace(namespace: str | None) -> str:
    return f"/namespaces/{namespace}" if namespace else ""


def run_object(run_uid: str) -> str:
    """The name of a run's runner, its NetworkPolicy and the copy of its key."""
    return f"run-{run_uid[-12:]}"


def task_pod(run_uid: str, index: int, retry: int, role: str) -> str:
    """Creating a pod twice is harmless, because its name says all that it is for."""
    return f"{role}-{run_uid[-12:]}-{index}-{retry}"


def build_pod(image_key: str) -> str:
    """Amazon's network plugin gives the same policies to pods whose names differ only in their last part."""
    return f"build-{image_key.removeprefix('sha256:')[:32]}-image"
