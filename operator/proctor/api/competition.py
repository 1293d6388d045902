"""The Competition resource, and what the ledger keeps of one."""

from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from proctor.api.allow_list import Rule
from proctor.api.dataset import DatasetSpec
from proctor.api.model import Digest, Model, checked
from proctor.api.resource import Conditions, Metadata
from proctor.api.run import Concurrency, Gpus, TimeoutMultipliers, Word, Words

FINAL = "final"
LocalTime = Annotated[
    str,
    Field(max_length=40),
    checked(
        "self.matches('^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}(:[0-9]{2})?$')",
        'must be a local time in quotes, with no offset and no Z, such as "2026-10-12T00:00:00"',
    ),
]


class Terms(Model):
    dataset: Word
    """The name of a Dataset."""
    languages: Words = []
    """Only tasks in these languages count. Empty means all."""
    concurrency: Concurrency | None = None
    """Trials at once in each run. By default, as for any submission."""
    gpus: Gpus | None = None
    """For each model. By default, as for any submission."""
    timeout_multipliers: TimeoutMultipliers = TimeoutMultipliers()
    """Factors for the timeouts in task.toml."""
    freeze_allow_list: bool = False
    """Rules that are added to the allow-list after the start do not apply. Removals do."""


class Stage(Terms):
    name: Annotated[str, Field(pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=63)]
    """As teams see it."""
    opens: LocalTime
    """Its first moment."""
    closes: LocalTime
    """The first moment after it."""
    attempts_per_day: Annotated[int, Field(ge=1)] | None = None
    """For each team and calendar day. By default 3 on a hidden dataset, and no limit on a public one."""
    failures_per_day: Annotated[int, Field(ge=1)] = 10
    """Where attempts are limited: how many runs a day may end before their first task, and so cost no attempt."""
    provider_models: bool | None = None
    """Whether a run may send the tasks to a model outside the cluster. By default, only if they are public."""


class Final(Terms):
    starts: LocalTime
    """When each team's chosen submission is scored."""
    reveals: LocalTime
    """When teams see the results."""


class Requirement(Model):
    key: Word
    """A label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How to test it."""
    values: Words = []
    """For In and NotIn."""


class Selector(Model):
    match_labels: dict[str, str] = {}
    """Labels that must all be there."""
    match_expressions: list[Requirement] = []
    """Tests that must all hold."""


class CompetitionSpec(Model):
    time_zone: Word
    """Such as Europe/Moscow. Every time is local to it, and so are the days."""
    teams: Words = []
    """The teams' namespaces."""
    team_selector: Selector | None = None
    """More teams, by their namespaces' labels. An empty selector adds none."""
    stages: Annotated[list[Stage], Field(min_length=1, max_length=50)]
    """They must not overlap."""
    final: Final | None = None
    """The last scoring, on tasks that no run has seen."""


class CompetitionStatus(Model):
    stage: str | None = None
    """The one that is open, or `final` once that has started."""
    teams: int | None = None
    """How many there are."""
    conditions: Conditions = []
    """Ready."""


class Competition(Model):
    """A contest's timeline, teams and limits. Teams cannot read it, since it names what later stages hold."""

    metadata: Metadata
    spec: CompetitionSpec
    """The rules."""
    status: CompetitionStatus = CompetitionStatus()
    """What the operator last saw."""


class Rulebook(Model):
    """A competition, with what the cluster says of its teams and datasets."""

    name: str
    created: datetime
    spec: CompetitionSpec
    teams: list[str]
    public: list[str]
    """Those of its datasets that are not hidden."""


class Entry(Model):
    """A run's place in a competition."""

    competition: str
    team: str
    number: int
    """How many entries the team had before. No two share it, so no two were decided on the same count."""
    stage: str
    day: date
    frozen: datetime | None = None
    """The allow-list is taken as it stood then."""
    withdrawn: list[str] = []


class Standing(StrEnum):
    """What an entry costs its team."""

    RESERVED = "Reserved"
    SPENT = "Spent"
    UNUSED = "Unused"  # it ended before its first task, by the team's own doing
    RETURNED = "Returned"


class Attempt(Model):
    uid: str
    run: str
    created: datetime
    entry: Entry
    standing: Standing
    dataset: Digest
    submission: Digest | None = None
    over: bool
    solved: int | None = None
    """Set, with `total`, if it has a score. Withdrawn tasks are in neither."""
    total: int | None = None


class Attempts(Model):
    attempts: list[Attempt]
    withdrawn: dict[str, list[str]]
    """The names of tasks, by stage. Two stages may have different tasks of one name."""
    disqualified: list[str]
    refunded: list[str] = []
    chosen: dict[str, str]
    """The UID of the run that each team chose for final scoring."""


class Check(Model):
    """One of the two runs of `proctor dataset check`."""

    agent: str
    dataset: DatasetSpec
    failed: list[str]
    allow_list: list[Rule]


class Checks(Model):
    checks: list[Check]


class Act(StrEnum):
    BASELINE = "Baseline"
    CHOOSE = "Choose"
    DISQUALIFY = "Disqualify"
    REFUND = "Refund"
    RESUME = "Resume"
    WITHDRAW = "Withdraw"


class Request(Model):
    act: Act
    why: Annotated[str, Field(min_length=1, max_length=1000)]
    competition: str = ""
    subject: Word
    """A team, a task, or a run's name or UID."""
    namespace: str = ""
    """Of that run."""
    label: Annotated[str, Field(max_length=63)] = ""
    """A baseline's name."""
    stage: str = ""
    """Of a baseline, or of a withdrawn task."""
    undo: bool = False


class Decision(Request):
    """What a person did. A run's subject is its UID."""

    time: datetime
    who: str
