"""A run's record: all that it takes to repeat it or to compare it, and nothing that is private."""

from datetime import datetime

from proctor.api.ledger import Event, Results
from proctor.api.model import Json, Model
from proctor.api.plan import Verification


class ManifestTask(Model):
    name: str
    digest: str
    verification: Verification
    images: dict[str, str]
    date: datetime | None
    projects: list[str]


class Versions(Model):
    proctor: str
    harbor: str
    agent: str | None
    """Null for an agent that comes with Harbor, or with a submission."""


class Manifest(Model):
    format: int = 1
    dataset: str
    hidden: bool
    withdrawn: list[str]
    """The tasks that its competition had it leave out."""
    fingerprint: str
    """Of the tasks' contents, in any order."""
    tasks: list[ManifestTask]
    """In the order in which they start."""
    requested: Json
    """What is absent here was left to a default, a stage or a submission."""
    settings: Json
    """What the run used."""
    agent_image: str | None
    model_image: str | None
    allow_list: list[Json]
    versions: Versions


class Record(Model):
    manifest: Manifest | None
    """Null until the run's images are built."""
    results: Results
    events: list[Event]


class Logs(Model):
    texts: dict[str, str]
    offsets: dict[str, int] = {}
    """Where to go on from, in each."""
    ended: bool = False
