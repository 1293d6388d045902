"""Whether a run may start, and on what terms."""

from collections.abc import Sequence

from proctor.api.competition import Entry, Terms
from proctor.api.dataset import Dataset, DatasetSpec, VerificationPolicy, Visibility
from proctor.api.model import Json, digest_of
from proctor.api.plan import Admission, Bundle, Serving, Submission
from proctor.api.resource import Cause, Reason
from proctor.api.run import Agent, AgentName, EvaluationRun, ModelSpec, RunSpec, TaskFilter
from proctor.api.settings import Settings
from proctor.api.tasks import Image, ImageKind
from proctor.rules.agents import AGENTS, check_agent, kit_image
from proctor.rules.models import check_model
from proctor.rules.queue import share_of
from proctor.rules.selection import did_you_mean

CONCURRENCY = 4
SUBMITTED_AGENTS = {"mini_swe_agent": AgentName.MINI_SWE_AGENT, "custom_agent": AgentName.CUSTOM}


def admit(
    run: EvaluationRun,
    datasets: Sequence[Dataset],
    settings: Settings,
    bundle: Bundle | None = None,
    entered: tuple[Entry, Terms] | None = None,
) -> Admission | Cause:
    """`bundle` is what the spec's digest names among the team's uploads. `entered` is a competition's verdict."""
    metadata, spec = run.metadata, run.spec
    is_organizers, team = metadata.namespace == settings.namespaces.home, spec.team or metadata.namespace
    submission = bundle.submission if bundle and spec.submission else None
    if (spec.submission and not submission) or (spec.patches and not (bundle and bundle.patches)):
        return Cause(reason=Reason.NOT_UPLOADED, message=f"{team} has uploaded no {spec.submission or spec.patches}.")
    if spec.team and not entered:
        return Cause(reason=Reason.AGAINST_RULES, message="Only final scoring sets team.")
    if refusal := _check_agent_and_model(spec, settings):
        return refusal
    serves = bool(submission or (spec.model and spec.model.serve))
    if (spec.concurrency or 0) > (most := share_of(metadata.namespace, settings) // (1 + serves)):
        message = f"concurrency can be at most {most} here. An administrator can raise the chart's queue settings."
        return Cause(reason=Reason.AGAINST_RULES, message=message)
    entry, terms = entered or (None, None)
    filled = _filled(spec, submission, terms, settings)
    dataset = _dataset(str(filled.dataset), datasets, may_be_hidden=is_organizers or bool(entry))
    if isinstance(dataset, Cause):
        # Its advice would name other hidden datasets to a team.
        missing = Cause(reason=dataset.reason, message="This stage's dataset is missing. Tell an organizer.")
        return missing if entry and not is_organizers else dataset
    hidden = dataset.visibility is Visibility.HIDDEN
    if hidden and spec.repeats > 1:
        return Cause(reason=Reason.AGAINST_RULES, message="On a hidden dataset, each task has one trial.")
    assert metadata.creation_timestamp and filled.agent
    return Admission(
        uid=metadata.uid,
        namespace=metadata.namespace,
        name=metadata.name,
        created=metadata.creation_timestamp,
        requested=spec.model_dump(mode="json", exclude_defaults=True, exclude={"cancel"}),
        spec=filled,
        dataset=dataset.model_copy(update={"verification": VerificationPolicy.CLEAN}) if spec.patches else dataset,
        scope=metadata.namespace if dataset.digest == filled.dataset else "",
        discreet=hidden and not is_organizers,
        entry=entry,
        kit=kit_image(filled.agent.name, filled.agent.version),
        serving=_serving(spec, submission, team, (terms and terms.gpus) or settings.submissions.gpus, settings),
        code=submission.code if submission else None,
    )


def _check_agent_and_model(spec: RunSpec, settings: Settings) -> Cause | None:
    if spec.agent is None:
        return None
    if AGENTS[spec.agent.name].thinks and not spec.model and spec.agent.name is not AgentName.CUSTOM:
        return Cause(reason=Reason.INVALID_MODEL, message=f"The agent {spec.agent.name} needs a model.")
    if spec.model and spec.model.serve and spec.model.serve.image.startswith(settings.registry.repository):
        return Cause(reason=Reason.INVALID_MODEL, message="model.serve.image cannot be in Proctor's own registry.")
    return check_agent(spec.agent) or (check_model(spec.model) if spec.model else None)


def _filled(spec: RunSpec, submission: Submission | None, terms: Terms | None, settings: Settings) -> RunSpec:
    agent = spec.agent or Agent(name=SUBMITTED_AGENTS[submission.agent] if submission else AgentName.NOP)
    usual = settings.submissions.concurrency if submission or terms else CONCURRENCY
    update: Json = {
        "agent": agent.model_copy(update={"version": agent.version or AGENTS[agent.name].version}),
        "concurrency": min((terms or spec).concurrency or usual, settings.queue.task_slots),
    }
    if submission:
        update["model"] = ModelSpec(name=f"openai/{submission.model}")
    elif spec.model and spec.model.serve:
        update["model"] = ModelSpec(name=f"openai/{spec.model.name}")
    if terms:
        update |= {"dataset": terms.dataset, "tasks": TaskFilter(languages=terms.languages)}
        update["timeout_multipliers"] = terms.timeout_multipliers
    return spec.model_copy(update=update)


def _dataset(wanted: str, datasets: Sequence[Dataset], *, may_be_hidden: bool) -> DatasetSpec | Cause:
    if wanted.startswith("sha256:") and len(wanted) == 71 and not wanted[7:].strip("0123456789abcdef"):
        return DatasetSpec(digest=wanted, visibility=Visibility.PUBLIC)
    # To a team, a hidden dataset is one that does not exist.
    known = {d.metadata.name: d.spec for d in datasets if may_be_hidden or d.spec.visibility is Visibility.PUBLIC}
    if wanted in known:
        return known[wanted]
    advice = did_you_mean(wanted, list(known)) or " Create it with `proctor dataset push`."
    message = f'There is no {"" if may_be_hidden else "public "}dataset "{wanted}".{advice}'
    return Cause(reason=Reason.DATASET_NOT_FOUND, message=message)


def _serving(spec: RunSpec, submission: Submission | None, team: str, gpus: int, settings: Settings) -> Serving | None:
    def image(source: str, **content: object) -> Image:
        # No team learns from a build's speed, or from its log, what another has built.
        key = digest_of(f"{team} {source}")
        seconds = settings.submissions.build_seconds
        return Image.model_validate(
            {"key": key, "kind": ImageKind.MODEL, "team": team, "build_seconds": seconds} | content
        )

    if submission:
        return Serving(image=image(submission.inference, context=submission.inference), gpus=gpus)
    if spec.model and (serve := spec.model.serve):
        copy = image(serve.image, files={"Dockerfile": f"FROM {serve.image}\n"})
        return Serving(image=copy, gpus=serve.gpus or gpus, command=serve.command, args=serve.args, env=serve.env)
    return None
