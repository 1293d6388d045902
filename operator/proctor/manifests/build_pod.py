"""The pod that builds one image. Its three containers run in turn, and the one that builds holds no credential."""

from proctor.api import names
from proctor.api.model import Json
from proctor.api.settings import Settings
from proctor.api.tasks import Image, ImageKind
from proctor.manifests import common

FETCH, BUILD, PUSH = "fetch", "build", "push"
# On top of the build's own time: for the context, the export and the push.
MOVING_SECONDS = 3600


def build_pod(image: Image, settings: Settings, gateway: str) -> Json:
    """A team's build leaves the cluster through the gateway, at the address `gateway`."""

    def step(name: str, *arguments: str, mounts: list[Json], **more: Json | list[Json]) -> Json:
        return {
            "name": name,
            "image": settings.image,
            "command": ["python", "-m", "proctor.builder", name, *arguments],
            "resources": settings.builds.resources,
            "securityContext": common.TRUSTED_CONTAINER,
            "volumeMounts": [{"name": "work", "mountPath": "/work"}, *mounts],
            "terminationMessagePolicy": "FallbackToLogsOnError",
        } | more

    registry, proxy = settings.registry, settings.internet.proxy
    if image.team:
        proxy = f"http://{gateway}:{names.GATEWAY_PORT}"
    variables = {
        "http_proxy": proxy,
        "https_proxy": proxy,
        "no_proxy": ",".join(["localhost", "127.0.0.1", *registry.plain_http]),
    }
    if image.kind is ImageKind.KIT:
        variables |= {"AGENT_PACKAGES": settings.agent_packages.model_dump_json()}
    outside = [{"name": name, "value": value} for name, value in variables.items() if value]
    network = {"name": "network", "mountPath": "/etc/containers/registries.conf.d", "readOnly": True}
    # buildah mounts the image's layers, and gives each step the capabilities that Docker would.
    unconfined = {"seccompProfile": {"type": "Unconfined"}, "appArmorProfile": {"type": "Unconfined"}}
    mounting = {"runAsUser": 0, "runAsGroup": 0, "capabilities": {"add": ["SYS_ADMIN"]}} | unconfined
    layers = {"name": "layers", "mountPath": "/var/lib/containers"}
    credentials = {"name": "registry", "mountPath": "/etc/registry", "readOnly": True}
    target = f"{registry.repository}:{names.build_pod(image.key)}"
    spec = {
        "initContainers": [
            step(FETCH, settings.store_url, image.key, image.team or "", mounts=[common.STORE_TOKEN_MOUNT]),
            step(
                BUILD,
                image.kind,
                str(image.build_seconds),
                mounts=[layers, network],
                env=outside,
                securityContext=mounting,
            ),
        ],
        "containers": [step(PUSH, target, mounts=[credentials, network], env=outside)],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": min(int(image.build_seconds) + MOVING_SECONDS, 2**31 - 1),
        "runtimeClassName": settings.builds.runtime_class_name,
        "serviceAccountName": "proctor-builder",
        "automountServiceAccountToken": False,
        "imagePullSecrets": settings.image_pull_secrets,
        "volumes": [
            common.STORE_TOKEN_VOLUME,
            {"name": "work", "emptyDir": {}},
            {"name": "layers", "emptyDir": {}},
            {"name": "network", "configMap": {"name": "proctor-build"}},
            {"name": "registry", "secret": {"secretName": registry.secret}},
        ],
    }
    metadata = common.metadata(names.build_pod(image.key), "build")
    metadata["annotations"][names.IMAGE_ANNOTATION] = image.key
    metadata["labels"][names.ROLE_LABEL] = "team" if image.team else "organizer"
    return common.pod(metadata, settings.pools.builds, spec)
