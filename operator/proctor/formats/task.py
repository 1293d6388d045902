"""Validates a task with Harbor's model, and sums it up for those who plan runs."""

import re
import tomllib
import warnings
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from harbor.models.task import config as harbor_config
from harbor.models.task import verifier_mode
from harbor.models.task.artifacts import sidecar_services
from harbor.models.task.task import Task as HarborTask
from harbor.publisher.packager import Packager
from pydantic import BaseModel, ValidationError

from proctor.api.errors import ProctorError, by_field
from proctor.api.tasks import AGENT, VERIFIER, Environment, Task
from proctor.formats import archive, metadata
from proctor.formats.folders import language_of, other_case

PATCH_FOLDER, PATCH_NAME = "/logs/artifacts", "model_patch.diff"
WINDOWS = "It asks for Windows. Windows tasks are not supported."
MAX_CONFIG_BYTES = 2**20
COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml")
IMAGE_REFERENCE = re.compile(r"[A-Za-z0-9][\w.:/@-]*")
# Harbor fills these from its own environment. On a cluster that would be the runner's.
UNSET_VARIABLE = re.compile(r"\$\{[^}:]+\}")


def describe(folder: Path, digest: str, shelve: archive.Shelve) -> Task:
    task = _load(folder)
    config, steps = task.config, task.config.steps or []
    _refuse_unsupported(config)

    def environment(wanted: harbor_config.EnvironmentConfig, context: Path) -> Environment:
        _refuse_environment(wanted, context, folder)
        # As in Harbor, a named image wins over a Dockerfile.
        named = [("Dockerfile", f"FROM {wanted.docker_image}\n".encode())]
        return Environment(
            image=shelve(named if wanted.docker_image else archive.walk(context)),
            build_seconds=wanted.build_timeout_sec,
            cpus=wanted.cpus,
            memory_mb=wanted.memory_mb,
            storage_mb=wanted.storage_mb,
            gpus=wanted.gpus or 0,
        )

    environments = {AGENT: environment(config.environment, task.paths.environment_dir)}
    for step in list[harbor_config.StepConfig | None](steps) or [None]:
        if separate := verifier_mode.resolve_verifier_environment_definition(config, task.paths, step):
            role = verifier_role(config, step.name if step else None)
            environments[role] = environment(separate.config, separate.directory)
    # Without a Dockerfile, Harbor uploads that folder into the pod, so the runner needs it.
    context = (f"{folder.name}/environment/",) if (task.paths.environment_dir / "Dockerfile").is_file() else ()
    files = archive.walk(folder, f"{folder.name}/")
    hooks = [*config.verifier.collect, *(hook for step in steps for hook in step.verifier.collect)]
    patch_hook = next((h.command for h in hooks if PATCH_FOLDER in h.command and PATCH_NAME in h.command), None)
    named_folder = re.search(r"""\b(?:cd|git -C)\s+["']?(/(?!logs/)[\w./-]+)""", patch_hook or "")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        checksum = task.checksum
    return Task(
        name=task.name,
        folder=folder.name,
        digest=digest,
        files=shelve(entry for entry in files if not entry[0].startswith(context) or entry[0].endswith("/Dockerfile")),
        checksum=checksum,
        content_hash=f"sha256:{Packager.compute_content_hash(folder)[0]}",
        language=language_of(config.metadata),
        date=metadata.date_of(config.metadata),
        projects=metadata.named_in_metadata(config.metadata),
        narrows_network=_narrows_network(config.model_dump(mode="json", exclude={"metadata"})),
        environments=environments,
        agent_seconds=[
            seconds or config.agent.timeout_sec for seconds in [step.agent.timeout_sec for step in steps] or [None]
        ],
        verifier_seconds=_verifier_seconds(config),
        has_steps=task.has_steps,
        has_shared_verifier=verifier_mode.task_has_any_shared_verifier(config),
        records_patch=patch_hook is not None,
        workdir=named_folder[1] if named_folder else config.environment.workdir,
    )


def verifier_role(config: harbor_config.TaskConfig, step: str | None) -> str:
    names = [step.name for step in config.steps or []]
    return f"step-{names.index(step) + 1}" if step is not None and names else VERIFIER


def _load(folder: Path) -> HarborTask:
    path = folder / "task.toml"
    if not path.is_file():
        raise ProctorError(f"It has no task.toml.{other_case(folder, path.name)}")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise ProctorError(f"task.toml is larger than {MAX_CONFIG_BYTES // 2**20} MiB.")
    try:
        written = tomllib.loads(path.read_text())
        config = harbor_config.TaskConfig.model_validate_toml(path.read_text())
        if config.environment.os is not harbor_config.TaskOS.LINUX:
            raise ProctorError(WINDOWS)
        task = HarborTask(folder)
    except ValidationError as error:
        raise ProctorError(f"task.toml: {by_field(error)}") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ProctorError(f"task.toml: {error}") from error
    except UnicodeDecodeError as error:
        raise ProctorError("task.toml or instruction.md is not UTF-8. Save it as that.") from error
    except (OSError, ValueError, RuntimeError) as error:
        raise ProctorError(
            str(error).replace(f"{folder.parent}/", "") + other_case(folder, "instruction.md")
        ) from error
    if typo := next(_mistakes(written, task.config, ""), None):
        raise ProctorError(f"task.toml: {typo}")
    return task


def _mistakes(written: Any, parsed: Any, where: str) -> Iterator[str]:
    """Harbor ignores a key that it does not know, so a misspelt limit or timeout would silently not apply."""
    if isinstance(written, list) and isinstance(parsed, list):
        for item, model in zip(written, parsed, strict=False):
            yield from _mistakes(item, model, where)
    elif isinstance(written, dict) and isinstance(parsed, BaseModel):
        known = list(type(parsed).model_fields)
        for key, value in written.items():
            if key in known:
                read = getattr(parsed, key)
                if isinstance(read, int | float) and not 0 <= read < 2**31:
                    yield f"{where}{key} = {value} is out of range."
                yield from _mistakes(value, read, f"{where}{key}.")
            elif key not in ("memory", "storage") or not isinstance(value, str):  # Harbor still reads memory = "2G"
                with_unit = [name for name in known if name in (f"{key.lower()}_sec", f"{key.lower()}_mb")]
                for close in with_unit or get_close_matches(key.lower(), known, n=1, cutoff=0.8):
                    yield f'there is no key "{where}{key}". Did you mean "{close}"?'


def _refuse_unsupported(config: harbor_config.TaskConfig) -> None:
    steps = config.steps or []
    verifiers = [config.verifier, *(step.verifier for step in steps)]
    services = sidecar_services([*config.artifacts, *(artifact for step in steps for artifact in step.artifacts)])
    services |= {hook.service for verifier in verifiers for hook in verifier.collect} - {"main"}
    if services:
        raise ProctorError(f"It uses the Compose service {min(services)}. Compose tasks are not supported.")
    environments = [config.environment, *(verifier.environment for verifier in verifiers if verifier.environment)]
    for variables in (config.solution.env, *(each.env for each in verifiers), *(each.env for each in environments)):
        for name, value in variables.items():
            if UNSET_VARIABLE.fullmatch(value):
                advice = f'A cluster has no such variable. Give it a default: "{value[:-1]}:-default}}".'
                raise ProctorError(f'task.toml: {name} = "{value}". {advice}')


def _refuse_environment(wanted: harbor_config.EnvironmentConfig, context: Path, folder: Path) -> None:
    place = context.relative_to(folder)
    if wanted.os is not harbor_config.TaskOS.LINUX:
        raise ProctorError(WINDOWS)
    if compose := next((name for name in COMPOSE_FILES if (context / name).exists()), None):
        raise ProctorError(f"It has {place}/{compose}. Compose tasks are not supported.")
    if wanted.tpu:
        raise ProctorError("It asks for a TPU. TPU tasks are not supported.")
    if wanted.docker_image and not IMAGE_REFERENCE.fullmatch(wanted.docker_image):
        raise ProctorError(f"task.toml: docker_image = {wanted.docker_image!r} is not the name of an image.")
    if not wanted.docker_image and not (context / "Dockerfile").is_file():
        raise ProctorError(f"It has neither {place}/Dockerfile nor a docker_image.{other_case(context, 'Dockerfile')}")


def _narrows_network(settings: Any) -> bool:
    if isinstance(settings, dict):
        return settings.get("network_mode") not in (None, "public") or _narrows_network(list(settings.values()))
    return isinstance(settings, list) and any(map(_narrows_network, settings))


def _verifier_seconds(config: harbor_config.TaskConfig) -> float:
    steps = config.steps or []
    verifiers = [step.verifier for step in steps] or [config.verifier]
    hooks = [hook for verifier in verifiers for hook in (*config.verifier.collect, *verifier.collect)]
    checks = filter(None, (config.environment.healthcheck, *(step.healthcheck for step in steps)))
    return (
        sum(verifier.timeout_sec for verifier in verifiers)
        + sum(hook.timeout_sec for hook in hooks)
        + sum(check.start_period_sec + check.retries * (check.interval_sec + check.timeout_sec) for check in checks)
    )
