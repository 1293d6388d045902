"""A competition's times, as moments."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

from proctor.api.competition import FINAL, CompetitionSpec, Stage, Terms

ZONES = available_timezones()


@dataclass(frozen=True)
class Timeline:
    """Only for a spec without `problems`."""

    spec: CompetitionSpec

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.spec.time_zone)

    @property
    def stages(self) -> list[Stage]:
        return sorted(self.spec.stages, key=lambda stage: self.at(stage.opens))

    def at(self, local: str) -> datetime:
        return datetime.fromisoformat(local).replace(tzinfo=self.zone).astimezone(UTC)

    def stage_at(self, moment: datetime) -> Stage | None:
        return next((stage for stage in self.stages if self.at(stage.opens) <= moment < self.at(stage.closes)), None)

    def next_stage(self, moment: datetime) -> Stage | None:
        return next((stage for stage in self.stages if moment < self.at(stage.opens)), None)

    def is_final(self, moment: datetime) -> bool:
        return self.spec.final is not None and self.at(self.spec.final.starts) <= moment

    def day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def end_of(self, day: date) -> datetime:
        return datetime.combine(day + timedelta(days=1), time(), self.zone).astimezone(UTC)

    def spell(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%F %T} {self.spec.time_zone}"


def rounds(spec: CompetitionSpec) -> Iterator[tuple[str, Terms, str, str]]:
    """Each stage and the final scoring, with its first moment and the one after its last."""
    yield from ((stage.name, stage, stage.opens, stage.closes) for stage in spec.stages)
    if final := spec.final:
        yield FINAL, final, final.starts, final.reveals


def problems(spec: CompetitionSpec) -> Iterator[str]:
    if spec.time_zone not in ZONES:
        yield f'"{spec.time_zone}" is no time zone. Use a name such as Europe/Moscow.'
        return
    line, final = Timeline(spec), spec.final
    if unclear := [why for _, _, *times in rounds(spec) for time in times if (why := _unclear(time, line.zone))]:
        yield from unclear
        return
    names = [FINAL, *(stage.name for stage in spec.stages)]
    for stage in spec.stages:
        if names.count(stage.name) > 1:
            yield f"The name {stage.name} is taken."
        if line.at(stage.closes) <= line.at(stage.opens):
            yield f"{stage.name} does not open before it closes."
    for first, second in pairwise(line.stages):
        if line.at(second.opens) < line.at(first.closes):
            yield f"{first.name} and {second.name} overlap."
    if final and line.at(final.starts) < max(line.at(stage.closes) for stage in spec.stages):
        yield "Final scoring starts before the last stage closes."
    if final and line.at(final.reveals) < line.at(final.starts):
        yield "Final scoring is revealed before it starts."


def _unclear(local: str, zone: ZoneInfo) -> str | None:
    try:
        moment = datetime.fromisoformat(local).replace(tzinfo=zone)
        moment.astimezone(UTC)
    except (ValueError, OverflowError):
        return f'"{local}" is not in the calendar.'
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        return f'"{local}" is skipped or repeated when the clocks change. Pick another time.'
    return None
