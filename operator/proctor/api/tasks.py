"""What the store knows of tasks and their images, so that nothing else need open a task to plan a run."""

from datetime import datetime
from enum import StrEnum

from proctor.api.model import Digest, Model, digest_of

# The roles of a trial's pods. A step with a verifier of its own has the role `step-N`.
AGENT = "agent"
VERIFIER = "verifier"
HARNESS = "harness"
MODEL = "model"  # of a whole run


class Environment(Model):
    image: Digest
    """The image's key."""
    context: Digest | None = None
    """The archive to build it from, if the key is not that."""
    build_seconds: float
    cpus: float | None = None
    memory_mb: int | None = None
    storage_mb: int | None = None
    gpus: int = 0


class Label(Model):
    """What a filter knows a task by."""

    name: str
    folder: str
    language: str | None = None

    @property
    def short_name(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def aliases(self) -> tuple[str, str, str]:
        return self.name, self.short_name, self.folder


class Task(Label):
    digest: Digest
    """Of the archive, as it was pushed."""
    files: Digest
    """Of the archive without its build contexts, which is all that a runner needs."""
    checksum: str
    content_hash: str
    """With `checksum`, Harbor's two hashes of the whole task."""
    subset: str | None = None
    date: datetime | None = None
    projects: list[str] = []
    """What its metadata calls the project under test."""
    narrows_network: bool = False
    environments: dict[str, Environment]
    """By role."""
    agent_seconds: list[float | None]
    """One per step."""
    verifier_seconds: float
    """For all steps together, with their hooks and health checks."""
    has_steps: bool = False
    has_shared_verifier: bool = True
    records_patch: bool = False
    workdir: str | None = None
    """Where the patch is taken, if task.toml says."""


class ImageState(StrEnum):
    PENDING = "Pending"
    BUILT = "Built"
    FAILED = "Failed"


class ImageKind(StrEnum):
    TASK = "Task"
    KIT = "Kit"  # an agent's files, to go under a task's
    MODEL = "Model"


class Image(Model):
    key: Digest
    kind: ImageKind = ImageKind.TASK
    team: str = ""
    """The namespace that asked for it, if not an organizer."""
    context: Digest | None = None
    """The archive to build from, if the key is not that."""
    files: dict[str, str] = {}
    """Or all that there is to build from."""
    build_seconds: float
    state: ImageState = ImageState.PENDING
    digest: Digest | None = None
    """Its name in the registry."""
    workdir: str = "/"
    repositories: list[str] = []
    """The git repositories near its root."""
    projects: list[str] = []
    """What the manifests in it call their projects."""
    error: str | None = None
    blameless: bool = False
    """Whether it was the cluster that failed its build."""


class Catalog(Model):
    """The tasks that one digest names, in the order of their names, and their images by key."""

    digest: Digest
    tasks: list[Task]
    images: dict[str, Image]


class Images(Model):
    images: list[Image]


class History(Model):
    """What earlier runs showed of each task, by its digest."""

    seconds: dict[str, float] = {}
    vetted: dict[str, list[str]] = {}


class BuildQueue(Model):
    version: int
    pending: list[Image]


class BuildReport(Model):
    image: Image
    log: str


class Digests(Model):
    digests: list[Digest]
    subsets: dict[Digest, str] = {}

    @property
    def digest(self) -> str:
        """Of the catalog that these tasks make."""
        members = sorted(member + self.subsets.get(member, "") for member in self.digests)
        return digest_of(" ".join(members))
