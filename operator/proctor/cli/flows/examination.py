"""The doctor's checks. Each returns what it saw, or raises what is wrong and how to mend it."""

import asyncio
import json
import secrets
import tempfile
from pathlib import Path

from proctor.api import names
from proctor.api.errors import ProctorError
from proctor.api.model import Json
from proctor.api.run import Agent, AgentName, RunSpec
from proctor.api.settings import Settings
from proctor.api.tasks import Catalog, Image, ImageState
from proctor.cli.flows.follow import follow, start
from proctor.cli.flows.push import upload_tasks
from proctor.cli.terminal import out, plain
from proctor.clients.proctor import Proctor
from proctor.rules.placement import in_pool

WAIT_SECONDS = 600


class Doctor:
    settings: Settings
    nodes: list[Json]
    built: Catalog

    def __init__(self, proctor: Proctor, image: str) -> None:
        self._proctor, self._kube, self._image = proctor, proctor.kube, image

    async def installation(self) -> str:
        home = self._proctor.namespace
        found = await self._kube.find(f"/api/v1/namespaces/{home}/configmaps/proctor-settings")
        if found is None:
            raise ProctorError(f"Proctor is not installed in {home}. Install its chart, or name its namespace with -n.")
        self.settings, self.nodes = (
            Settings.model_validate_json(found["data"]["settings.json"]),
            await self._kube.items("/api/v1/nodes"),
        )
        parts = await self._kube.items(
            f"/apis/apps/v1/namespaces/{home}/deployments", labelSelector="app.kubernetes.io/name=proctor"
        )
        if down := [part["metadata"]["name"] for part in parts if not part["status"].get("readyReplicas")]:
            raise ProctorError(f"{', '.join(down)} is not ready. See why with `kubectl describe pods -n {home}`.")
        return f"{len(parts)} parts are ready"

    async def storage(self) -> str:
        home = self._proctor.namespace
        status = (await self._kube.call("GET", f"/api/v1/namespaces/{home}/persistentvolumeclaims/proctor-store"))[
            "status"
        ]
        if status["phase"] != "Bound":
            raise ProctorError("The store has no volume. Set store.storageClassName to a class that this cluster has.")
        if not await self._kube.find(names.STORE_API):
            raise ProctorError("The API server cannot reach the store. Open ports 8443 and 9443 from it to the nodes.")
        return f"a volume of {status['capacity']['storage']}, which the API server reaches"

    async def permissions(self) -> str:
        spaces, anyone = self.settings.namespaces, "system:serviceaccount:default:default"
        operator = f"system:serviceaccount:{spaces.home}:proctor-operator"
        if not await self._may(operator, verb="create", resource="pods", namespace=spaces.tasks):
            raise ProctorError("The operator cannot create task pods. Run `helm upgrade` to put its roles back.")
        secret: list[Json] = [{"resource": "hiddenresults", "group": names.STORE_AUDIENCE}]
        secret += [{"resource": kind, "namespace": space} for _, space in spaces for kind in ("pods", "secrets")]
        teams = {team for each in await self._kube.items(names.COMPETITIONS) for team in each["spec"].get("teams", [])}
        for user in (anyone, *(f"system:serviceaccount:{team}:default" for team in sorted(teams))):
            for thing in secret:
                if await self._may(user, verb="get", **thing):
                    raise ProctorError(
                        f"{user} can read {thing['resource']} of Proctor's. Remove the binding that lets it."
                    )
        return (
            "the operator has its rights, and ordinary accounts cannot read Proctor's pods, Secrets or hidden results"
        )

    async def pools(self) -> str:
        sizes = {name: len(in_pool(self.nodes, pool)) for name, pool in self.settings.pools if name != "gpu"}
        if empty := [name for name, size in sizes.items() if not size]:
            raise ProctorError(f"No node fits pools.{empty[0]}. Mend its nodeSelector and tolerations, or scale it up.")
        return ", ".join(f"{name}: {size}" for name, size in sizes.items())

    async def gpus(self) -> str:
        pool, wanted = (
            {node.name for node in in_pool(self.nodes, self.settings.pools.gpu)},
            self.settings.submissions.gpus,
        )
        kind = self.settings.tasks.gpu_resource
        counts = [
            int(node["status"]["allocatable"].get(kind, 0)) for node in self.nodes if node["metadata"]["name"] in pool
        ]
        if not (models := sum(count // wanted for count in counts)):
            raise ProctorError(
                f"No node of pools.gpu has {wanted} of {kind}. Install the device plugin, or lower submissions.gpus."
            )
        return f"{sum(counts)} GPUs, for {models} models at once"

    async def kubelets(self) -> str:
        for node in in_pool(self.nodes, self.settings.pools.tasks)[:3]:
            config = (await self._kube.call("GET", f"/api/v1/nodes/{node.name}/proxy/configz"))["kubeletconfig"]
            if config.get("podPidsLimit", -1) < 0:
                raise ProctorError(
                    f"On {node.name} one agent can use up all processes. Set the kubelet's podPidsLimit."
                )
            if not config.get("singleProcessOOMKill"):  # on cgroup v2 it is off unless it is set
                raise ProctorError(
                    f"On {node.name} one process out of memory can end its pod. Set the kubelet's singleProcessOOMKill."
                )
        return "they limit processes, and end only the one that is out of memory"

    async def registry_push(self) -> str:
        self.built, image = await self._build(f"FROM {self._image}\n")
        if image.error:
            raise ProctorError(
                f"{image.error} Check --image, registry.password, builds.allowedCidrs and internet.proxy."
            )
        return "a build pod built an image and pushed it"

    async def registry_privacy(self) -> str:
        (known,) = self.built.images.values()
        if (
            known.digest
            and not (await self._build(f"FROM {self.settings.registry.repository}@{known.digest}\n"))[1].error
        ):
            raise ProctorError("Any Dockerfile can pull the tasks' images. Make the registry refuse anonymous pulls.")
        return "a Dockerfile cannot pull the tasks' images"

    async def pull_and_network_policy(self) -> str:
        name = await start(
            self._proctor, names.DOCTOR, RunSpec(dataset=self.built.digest, agent=Agent(name=AgentName.ORACLE))
        )
        try:
            results = await follow(self._proctor, name)
        finally:
            await self._kube.delete(f"{names.runs(self._proctor.namespace)}/{name}")
        if not (results.score and results.score.solved):
            raise ProctorError(results.outcome.cause.message if results.outcome else "The run was stopped.")
        return "a node pulled that image, its pod was cut off, and the oracle scored 1"

    async def _build(self, dockerfile: str) -> tuple[Catalog, Image]:
        files = {
            "task.toml": "[environment]\nmemory_mb = 128\nstorage_mb = 128\n",
            "instruction.md": "Do nothing.\n",
            "environment/Dockerfile": f"{dockerfile}LABEL doctor={secrets.token_hex(8)}\n",
            "solution/solve.sh": "#!/bin/bash\n",
            "tests/test.sh": "#!/bin/bash\necho 1 > /logs/verifier/reward.txt\n",
        }
        with tempfile.TemporaryDirectory() as root:
            for name, text in files.items():
                Path(root, names.DOCTOR, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, names.DOCTOR, name).write_text(text)
            catalog = await upload_tasks(self._proctor.own_tasks, [Path(root, names.DOCTOR)])
        while (image := next(iter(catalog.images.values()))).state is ImageState.PENDING:
            await asyncio.sleep(0.5)
            catalog = await self._proctor.own_tasks.catalog(catalog.digest)
        return catalog, image

    async def _may(self, user: str, **attributes: str) -> bool:
        groups = ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{user.split(':')[2]}"]
        review = {"spec": {"user": user, "groups": groups, "resourceAttributes": attributes}}
        return bool(
            (await self._kube.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review))["status"][
                "allowed"
            ]
        )


async def examine(proctor: Proctor, image: str, *, as_json: bool) -> None:
    doctor, findings = Doctor(proctor, image), []
    first = (doctor.installation, doctor.storage, doctor.permissions, doctor.pools, doctor.gpus, doctor.kubelets)
    for check in (*first, doctor.registry_push, doctor.registry_privacy, doctor.pull_and_network_policy):
        name = check.__name__.replace("_", " ")
        try:
            ok, text = True, await asyncio.wait_for(check(), WAIT_SECONDS)
        except TimeoutError:
            ok, text = False, f"It took over {WAIT_SECONDS} s. Look for pods that wait: `kubectl get pods -A`."
        except ProctorError as error:
            ok, text = False, str(error)
        findings.append({"check": name, "ok": ok, "message": text})
        if not as_json:
            out.print(plain(f"{'ok  ' if ok else 'FAIL'} {name}: {text}"), style=None if ok else "red")
        if not ok and (not hasattr(doctor, "nodes") or check in (doctor.storage, doctor.registry_push)):
            break  # the checks after it depend on it
    if as_json:
        print(json.dumps(findings, indent=2))
    if failed := [str(finding["check"]) for finding in findings if not finding["ok"]]:
        raise ProctorError(f"These checks failed: {', '.join(failed)}.")
