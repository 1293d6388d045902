"""Each step leaves its answer in the container's termination message, where the operator reads it."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from proctor.api.names import POLICY_SECONDS, PROBE_SECONDS
from proctor.clients.buildah import build_options
from proctor.formats.projects import named_in_image

WORK = Path("/work")
ADDED = Path("/etc/containers/registries.conf.d")  # where the chart puts its additions
ANSWER = Path("/dev/termination-log")
# The base image's layers then go out as they came in, and are not compressed again.
KEEP_BLOBS = "--blob-cache=/var/lib/containers/blobs"
# A termination message holds 4 KiB.
MAX_REPOSITORIES = 12
CANARY_PORT = 9443  # of the store's webhook


def fetch(store_url: str, key: str, team: str) -> None:
    from proctor.clients.store import StoreClient  # the other steps start faster without it
    from proctor.formats import archive

    async def download() -> None:
        async with StoreClient.connect(store_url) as store:
            await store.context(key, WORK / "context.tar")

    asyncio.run(download())
    if team:
        _prove_closed(str(urlsplit(store_url).hostname))
    with (WORK / "context.tar").open("rb") as stream:
        archive.unpack(stream, WORK / "context")
    (WORK / "context.tar").unlink()


def build(kind: str, seconds: str) -> None:
    if kind == "Kit":
        _install_kit()
    command = [
        "buildah",
        "build",
        *build_options(),
        "--cap-drop=CAP_SYS_CHROOT,CAP_MKNOD,CAP_NET_RAW",  # the first would let a step out of its root
        "--format=docker",
        "--platform=linux/amd64",
        "--tag=task",
        KEEP_BLOBS,
    ]
    Path(KEEP_BLOBS.partition("=")[2]).mkdir(parents=True)
    try:
        # Docker's format keeps a Dockerfile's SHELL. The export below converts it.
        done = subprocess.run([*command, WORK / "context"], timeout=float(seconds), stderr=subprocess.STDOUT)
    except subprocess.TimeoutExpired:
        _fail(f"The build took more than its {float(seconds):g} s.")
    if done.returncode:
        _fail("The Dockerfile failed.")
    config = json.loads(_buildah("inspect", "--type=image", "task"))["OCIv1"]["config"]
    root = Path(_buildah("mount", _buildah("from", "--pull=never", "localhost/task")))
    workdir = config.get("WorkingDir") or "/"
    _buildah("push", "--format=oci", "--compression-level=1", KEEP_BLOBS, "task", f"oci:{WORK}/image")
    subprocess.run(["chmod", "-R", "a+rX", WORK / "image"], check=True)
    repositories = _repositories(root, workdir) if kind == "Task" else []
    projects = named_in_image(root, [workdir, *repositories]) if kind == "Task" else []
    ANSWER.write_text(json.dumps({"workdir": workdir, "repositories": repositories, "projects": projects}))


def push(target: str) -> None:
    options = ["--authfile=/etc/registry/.dockerconfigjson", f"--digestfile={ANSWER}", "--retry-times=5"]
    command = ["skopeo", f"--tmpdir={WORK}", "copy", *options, f"oci:{WORK}/image", f"docker://{target}"]
    if subprocess.run(command, env=os.environ | {"HOME": str(WORK)}).returncode:
        _fail("The registry did not take the image.")


def _prove_closed(store: str) -> None:
    """The store has just answered, and admits anyone to its canary, so only this pod's policy can hide that."""
    family, *_, address = socket.getaddrinfo(store, CANARY_PORT, type=socket.SOCK_STREAM)[0]

    def is_reached() -> bool:
        with socket.socket(family) as probe:
            probe.settimeout(PROBE_SECONDS)
            return probe.connect_ex(address) == 0

    deadline = time.monotonic() + POLICY_SECONDS
    while any(is_reached() for _ in range(3)):
        if time.monotonic() > deadline:
            _fail("The cluster does not enforce the build's NetworkPolicy, so the Dockerfile was not run.")
        time.sleep(0.1)


def _install_kit() -> None:
    from proctor.api.settings import AgentPackages
    from proctor.builder.kit import install
    from proctor.rules.agents import Kit

    bundle = WORK / "authorities.pem"
    bundle.write_bytes(
        b"\n".join(map(Path.read_bytes, (Path("/etc/ssl/certs/ca-certificates.crt"), ADDED / bundle.name)))
    )
    os.environ.update(SSL_CERT_FILE=str(bundle), NODE_EXTRA_CA_CERTS=str(bundle), XDG_CACHE_HOME=f"{WORK}/cache")
    kit = Kit.model_validate_json((WORK / "context/kit.json").read_bytes())
    try:
        install(kit, AgentPackages.model_validate_json(os.environ["AGENT_PACKAGES"]), WORK / "context")
    except subprocess.CalledProcessError as error:
        _fail(f"{Path(error.cmd[0]).name} could not install the agent.")


def _repositories(root: Path, workdir: str) -> list[str]:
    """Those around the working directory first, then those near the root."""
    around = [root / folder.relative_to("/") / ".git" for folder in (Path("/", workdir), *Path("/", workdir).parents)]
    near = [marker for depth in range(1, 5) for marker in sorted(root.glob("*/" * depth + ".git"))]
    found = (Path("/", marker.parent.relative_to(root)) for marker in (*around, *near) if os.path.lexists(marker))
    return [path for path in dict.fromkeys(map(str, found)) if len(path) < 100][:MAX_REPOSITORIES]


def _buildah(*arguments: str) -> str:
    return subprocess.check_output(["buildah", *arguments], text=True).strip()


def _fail(message: str) -> NoReturn:
    ANSWER.write_text(message)
    sys.exit(1)


if __name__ == "__main__":
    os.environ["SSL_CERT_DIR"] = f"/etc/ssl/certs:{ADDED}"
    {"fetch": fetch, "build": build, "push": push}[sys.argv[1]](*sys.argv[2:])  # type: ignore[operator]
