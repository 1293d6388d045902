"""Keeps each Competition's status true, gives the store its rules, and starts final scoring."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import kopf

from proctor.api import names
from proctor.api.competition import FINAL, Competition, Rulebook, Selector
from proctor.api.dataset import Dataset, Visibility
from proctor.api.resource import Cause, Reason
from proctor.api.run import FINAL_PHASES, EvaluationRun, RunSpec, TaskFilter
from proctor.controllers import status
from proctor.controllers.world import World, repeat
from proctor.rules.competition import finalists, frozen_at
from proctor.rules.readiness import competition_status, is_checked
from proctor.rules.selection import select
from proctor.rules.timeline import Timeline, problems, rounds


@kopf.on.event(names.GROUP, names.VERSION, "competitions")
async def notice(memo: Any, **_: Any) -> None:
    memo.world.competitions.set()


async def rulebook(world: World, competition: Competition, datasets: Sequence[Dataset]) -> Rulebook:
    spec, teams = competition.spec, set(competition.spec.teams)
    if selector := spec.team_selector and _spelled(spec.team_selector):
        teams |= {
            each["metadata"]["name"] for each in await world.kube.items("/api/v1/namespaces", labelSelector=selector)
        }
    named = {terms.dataset for _, terms, _, _ in rounds(spec)}
    book = Rulebook(
        name=competition.metadata.name,
        created=competition.metadata.creation_timestamp or status.now(),
        spec=spec,
        teams=sorted(teams - {world.settings.namespaces.home}),
        public=[
            d.metadata.name for d in datasets if d.metadata.name in named and d.spec.visibility is Visibility.PUBLIC
        ],
    )
    return await world.store.keep(book)


async def undecided(world: World, competition: str, namespace: str | None) -> list[EvaluationRun]:
    """Its runs that are neither admitted nor over, the earliest first."""
    found = await world.kube.items(names.runs(namespace), fieldSelector=f"spec.competition={competition}")
    runs = (run for run in map(EvaluationRun.model_validate, found) if run.status.phase not in FINAL_PHASES)
    waiting = (run for run in runs if not run.status.conditions or run.status.conditions[0].status == "False")
    return sorted(waiting, key=lambda run: (run.metadata.creation_timestamp, run.metadata.name))


class Competitions:
    def __init__(self, world: World) -> None:
        self._world = world

    async def run(self) -> None:
        await repeat(self._step, self._world.competitions, pause=0.3)

    async def _step(self) -> None:
        kube = self._world.kube
        for competition in map(Competition.model_validate, await kube.items(names.COMPETITIONS)):
            datasets = {d.metadata.name: d for d in map(Dataset.model_validate, await kube.items(names.DATASETS))}
            book, flaws = await rulebook(self._world, competition, list(datasets.values())), {}
            if not any(problems(book.spec)):
                flaws = await self._flaws(book, datasets)
                await self._follow_clock(book)
            new, old = competition_status(competition, book, datasets, flaws, status.now()), competition.status
            await status.write(kube, competition, new)
            ready = new.conditions[0]
            if not old.conditions or ready.message != old.conditions[0].message:
                await status.announce(
                    kube,
                    competition,
                    Cause(reason=ready.reason, message=ready.message),
                    warning=ready.status == "False",
                )

    async def _flaws(self, book: Rulebook, datasets: dict[str, Dataset]) -> dict[str, Cause]:
        store, found = self._world.store, {}
        withdrawn = (await store.attempts(book.name, team="-")).withdrawn
        for name, terms, opens, _ in rounds(book.spec):
            if (dataset := datasets.get(terms.dataset)) is None:
                continue
            catalog = await store.catalog(dataset.spec.digest) if terms.languages else None
            if catalog and isinstance(cause := select(catalog.tasks, TaskFilter(languages=terms.languages)), Cause):
                found[name] = cause
            elif terms.dataset not in book.public:
                rules = await store.allowed_on_hidden(frozen_at(book, terms, opens))
                if not is_checked(dataset, await store.checks(dataset.spec.digest), rules, withdrawn.get(name, [])):
                    message = f"`proctor dataset check {terms.dataset}` has not passed under this stage's allow-list."
                    found[name] = Cause(reason=Reason.UNCHECKED, message=message)
        return found

    async def _follow_clock(self, book: Rulebook) -> None:
        world, line, now = self._world, Timeline(book.spec), datetime.now(UTC)
        waits = ((line.at(time) - now).total_seconds() for _, _, *times in rounds(book.spec) for time in times)
        if soon := [wait for wait in waits if 0 < wait < 15]:
            world.competitions.set_in(min(soon))
        if not line.is_final(now):
            return
        # A run that was created in time, and is not yet admitted, could still become its team's best.
        busy = {run.metadata.namespace for run in await undecided(world, book.name, None)}
        past = await world.store.attempts(book.name)
        for team, submission in sorted(finalists(book, past).items()):
            if team not in busy:
                earlier = sum((each.entry.team, each.entry.stage) == (team, FINAL) for each in past.attempts)
                spec = RunSpec(competition=book.name, submission=submission, team=team).written()
                run = names.resource("EvaluationRun", {"name": f"{book.name[:150]}-final-{team}-{earlier + 1}"}, spec)
                await world.kube.create(names.runs(world.settings.namespaces.home), run)


def _spelled(selector: Selector) -> str:
    forms = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
    tests = (forms[each.operator].format(each.key, ",".join(each.values)) for each in selector.match_expressions)
    return ",".join([*(f"{key}={value}" for key, value in selector.match_labels.items()), *tests])
