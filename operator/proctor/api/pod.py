"""The little of a pod that Proctor's rules look at."""

from dataclasses import dataclass
from datetime import datetime

from proctor.api.model import Json
from proctor.api.names import IMAGE_ANNOTATION, ROLE_LABEL, RUN_LABEL
from proctor.api.resource import Cause


@dataclass(frozen=True)
class Exit:
    container: str
    code: int
    reason: str
    message: str = ""


@dataclass(frozen=True)
class Pod:
    name: str
    uid: str
    created: datetime
    owner: str = ""
    """The UID of its run, or the key of the image that it builds."""
    phase: str = "Pending"
    role: str = ""
    address: str | None = None
    due: datetime | None = None
    """Once it is being deleted, when its kubelet should have ended it."""
    scheduled: datetime | None = None
    running: bool = False
    ready: bool = False
    restarts: int = 0
    waiting: Cause | None = None
    """Why it is not scheduled, or why a container has not started."""
    disruption: Cause | None = None
    """Set by Kubernetes when it ends a pod for a reason of its own."""
    failure: Cause | None = None
    """Set when the kubelet ends or refuses a whole pod."""
    exits: tuple[Exit, ...] = ()

    @property
    def deleting(self) -> bool:
        return self.due is not None

    @property
    def ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @classmethod
    def of(cls, raw: Json) -> "Pod":
        metadata, status = raw["metadata"], raw.get("status", {})
        conditions = {condition["type"]: condition for condition in status.get("conditions", [])}
        true = {name: condition for name, condition in conditions.items() if condition["status"] == "True"}
        containers = status.get("initContainerStatuses", []) + status.get("containerStatuses", [])
        waits = [container["state"]["waiting"] for container in containers if "waiting" in container["state"]]
        placed = true.get("PodScheduled")
        return cls(
            name=metadata["name"],
            uid=metadata["uid"],
            created=datetime.fromisoformat(metadata["creationTimestamp"]),
            owner=metadata.get("labels", {}).get(RUN_LABEL)
            or metadata.get("annotations", {}).get(IMAGE_ANNOTATION, ""),
            phase=status.get("phase", "Pending"),
            role=metadata.get("labels", {}).get(ROLE_LABEL, ""),
            address=status.get("podIP"),
            due=(due := metadata.get("deletionTimestamp")) and datetime.fromisoformat(due),
            scheduled=datetime.fromisoformat(placed["lastTransitionTime"]) if placed else None,
            running=any("running" in container["state"] for container in containers),
            ready="Ready" in true,
            restarts=sum(container["restartCount"] for container in containers),
            waiting=_cause(next(iter(waits), None) if placed else conditions.get("PodScheduled")),
            disruption=_cause(true.get("DisruptionTarget")),
            failure=_cause(status),
            exits=tuple(
                Exit(container["name"], end["exitCode"], end.get("reason", ""), end.get("message", ""))
                for container in containers
                if (end := container["state"].get("terminated"))
            ),
        )


def _cause(source: Json | None) -> Cause | None:
    if source and source.get("reason"):
        return Cause(reason=source["reason"], message=source.get("message", ""))
    return None
