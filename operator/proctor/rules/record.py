"""Makes a run's manifest, with nothing in it that is private."""

import re
from collections.abc import Sequence
from typing import Any

import proctor
from proctor.api.allow_list import Rule
from proctor.api.ledger import Event
from proctor.api.model import Json, digest_of
from proctor.api.plan import Plan
from proctor.api.record import Manifest, ManifestTask, Versions
from proctor.api.resource import Cause
from proctor.api.tasks import HARNESS

PRIVATE_NAME = re.compile(
    r"key|secret|token$|passw|auth|credential|header|url|api_base|host|proxy|endpoint|path$|file$|^image$|^(args|commands?)$",
    re.I,
)
PRIVATE_TEXT = re.compile(r"://|^[/~]")


def manifest(plan: Plan, rules: Sequence[Rule], harbor_version: str) -> Manifest:
    run = plan.admission
    tasks = [
        ManifestTask(
            name=trial.task.name,
            digest=trial.task.digest,
            verification=trial.verification,
            images={role: each.image.source for role, each in trial.sandboxes.items() if role != HARNESS},
            date=trial.view.date,
            projects=trial.view.projects,
        )
        for trial in plan.trials
        if trial.number == 1
    ]
    return Manifest(
        dataset=str(run.spec.dataset),
        hidden=run.hidden,
        withdrawn=run.entry.withdrawn if run.entry else [],
        fingerprint=digest_of(" ".join(sorted(task.digest for task in tasks))),
        tasks=tasks,
        requested=scrubbed(run.requested),
        settings=scrubbed(run.spec.model_dump(mode="json", exclude={"cancel"}))
        | {"gpus": plan.model and plan.model.gpus},
        agent_image=plan.kit,
        model_image=plan.model.image.source if plan.model else None,
        allow_list=[_rule(rule) for rule in rules],
        versions=Versions(proctor=proctor.VERSION, harbor=harbor_version, agent=run.agent.version),
    )


def scrubbed(value: Any, name: str = "") -> Any:
    """What may be a credential, a variable's value, an address or a path is withheld."""
    if isinstance(value, dict):
        return {
            key: "withheld" if name == "env" or PRIVATE_NAME.search(name) else scrubbed(item, key)
            for key, item in value.items()
        }
    if value and isinstance(value, str | list) and PRIVATE_NAME.search(name):
        return "withheld"
    if isinstance(value, list):
        return [scrubbed(item, name) for item in value]
    return "withheld" if isinstance(value, str) and PRIVATE_TEXT.search(value) else value


def exported(event: Event) -> Event:
    """A fault's message can name a node or an address. Its reason cannot."""
    rules = (event.detail or {}).get("rules")
    detail = event.detail if rules is None else {"rules": [_rule(Rule.model_validate(rule)) for rule in rules]}
    return event.model_copy(
        update={"detail": detail, "cause": event.cause and Cause(reason=event.cause.reason, message="")}
    )


def _rule(rule: Rule) -> Json:
    """A registry or a network is told apart by a digest, not by its address."""
    if rule.host:
        return rule.to_json()
    kind = rule.registry.kind if rule.registry else "cidr"
    return {"kind": kind, "digest": digest_of(rule.model_dump_json()), "phases": list(rule.phases)}
