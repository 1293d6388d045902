"""Gathers what it takes to decide a run, and writes the decision into the ledger."""

import base64

from proctor.api import names
from proctor.api.competition import Competition, Entry, Terms
from proctor.api.dataset import Dataset
from proctor.api.plan import Admission
from proctor.api.resource import Cause, Reason
from proctor.api.run import EvaluationRun
from proctor.controllers.competition import rulebook, undecided
from proctor.controllers.world import World
from proctor.manifests.key_secret import key_secret
from proctor.rules.admission import admit
from proctor.rules.competition import enter, enter_final
from proctor.rules.models import provider
from proctor.rules.readiness import awaits_vetting
from proctor.rules.selection import tasks_of
from proctor.rules.timeline import problems


class Undecided(Cause):
    """The run is not at fault, and keeps the moment of its creation."""


MENDING = Undecided(reason=Reason.WAITING, message="The organizers must mend the competition. This run keeps its time.")
BEHIND = Undecided(reason=Reason.QUEUED, message="The team's earlier runs are decided first.")


async def decide(world: World, run: EvaluationRun) -> Admission | Cause:
    spec, store = run.spec, world.store
    datasets = list(map(Dataset.model_validate, await world.kube.items(names.DATASETS)))
    entered = await _enter(world, run, datasets) if spec.competition else None
    if isinstance(entered, Cause):
        return entered
    uploaded = spec.submission or spec.patches
    bundle = await store.bundle(uploaded, entered[0].team if entered else run.metadata.namespace) if uploaded else None
    verdict = admit(run, datasets, world.settings, bundle, entered)
    if isinstance(verdict, Admission):
        catalog = await store.catalog(verdict.dataset.digest, verdict.scope)
        chosen = (
            tasks_of(verdict, catalog.tasks, bundle.patches if bundle else None) if catalog else _not_pushed(verdict)
        )
        verdict = chosen if isinstance(chosen, Cause) else await copy_key(world, verdict) or verdict
    if isinstance(verdict, Admission):
        if verdict.entry and verdict.hidden:
            rules = await store.allowed_on_hidden(verdict.entry.frozen)
            if awaits_vetting(await store.checks(verdict.dataset.digest), rules):
                return MENDING
        await store.admit(verdict)
    # These would name what a stage holds.
    elif entered and verdict.reason in (Reason.DATASET_NOT_FOUND, Reason.NO_TASKS):
        return MENDING
    return verdict


async def copy_key(world: World, run: Admission) -> Cause | None:
    keys, model = names.secrets(world.settings.namespaces.keys), run.spec.model
    if not (model and run.uses_provider) or await world.kube.find(f"{keys}/{names.run_object(run.uid)}"):
        return None
    secret = await world.kube.find(f"{names.secrets(run.namespace)}/{model.secret_ref}")
    values = secret and {
        name: base64.b64decode(value).decode(errors="replace") for name, value in secret.get("data", {}).items()
    }
    found = provider(model, values)
    if isinstance(found, Cause):
        return found
    await world.kube.create(keys, key_secret(run, found))
    return None


async def _enter(world: World, run: EvaluationRun, datasets: list[Dataset]) -> tuple[Entry, Terms] | Cause:
    spec, metadata = run.spec, run.metadata
    found = await world.kube.find(f"{names.COMPETITIONS}/{spec.competition}")
    if found is None:
        return Cause(reason=Reason.NOT_A_TEAM, message=f'There is no competition "{spec.competition}".')
    book = await rulebook(world, Competition.model_validate(found), datasets)
    if any(problems(book.spec)):
        return MENDING
    assert metadata.creation_timestamp
    if metadata.namespace == world.settings.namespaces.home:
        return enter_final(
            book, await world.store.attempts(book.name, spec.team or ""), spec, metadata.creation_timestamp
        )
    if any(first.metadata.uid != metadata.uid for first in (await undecided(world, book.name, metadata.namespace))[:1]):
        return BEHIND
    past = await world.store.attempts(book.name, metadata.namespace)
    return enter(book, past, metadata.namespace, spec, metadata.creation_timestamp)


def _not_pushed(run: Admission) -> Cause:
    message = f'The store has no tasks of the dataset "{run.spec.dataset}". Push them with `proctor dataset push`.'
    return Cause(reason=Reason.DATASET_NOT_FOUND, message=message)
