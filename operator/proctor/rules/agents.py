"""The agents: how each is installed, where it runs, and which options it takes."""

import json
import re
from dataclasses import dataclass, field

from proctor.api.model import Model, digest_of
from proctor.api.resource import Cause, Reason
from proctor.api.run import Agent, AgentName
from proctor.api.tasks import Image, ImageKind

KITS = "/.proctor-agent"
KIT_PATH = f"{KITS}/commands"
KIT_SECONDS = 1800
VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Kit(Model):
    """All that an agent needs in a task's pod. `{version}` stands for the agent's."""

    format: int = 1
    """Of the builder's output. A new number has every kit built again."""
    conda: list[str]
    pip: list[str] = []
    without: list[str] = []
    """Requirements that the agent declares and does not use here."""
    npm: list[str] = []
    commands: list[str]
    """They go at the end of PATH, so an image's own come first."""
    link: str | None = None
    """Where Harbor's class expects the installation."""


@dataclass(frozen=True)
class Kind:
    options: set[str] | None = field(default_factory=set)
    """The kwargs that cannot name a file or an endpoint. None allows all, for a class that runs in the harness."""
    thinks: bool = True
    version: str | None = None
    kit: Kit | None = None

    @property
    def in_harness(self) -> bool:
        return self.options is None


AGENTS = {
    AgentName.ORACLE: Kind(thinks=False),
    AgentName.NOP: Kind(thinks=False),
    AgentName.SHELL: Kind({"commands"}, thinks=False),
    AgentName.CUSTOM: Kind(None),
    AgentName.TERMINUS_2: Kind(None, kit=Kit(conda=["tmux 3.*"], commands=["tmux"])),
    AgentName.MINI_SWE_AGENT: Kind(
        {"reasoning_effort", "config", "cost_limit", "max_tokens", "litellm_model_registry", "session_id_headers"},
        version="2.4.6",
        kit=Kit(
            conda=["python 3.12.*"],
            pip=["mini-swe-agent=={version}", "litellm[mcp]", "orjson", "fastapi"],
            without=["datasets"],
            commands=["mini-swe-agent"],
        ),
    ),
    AgentName.CLAUDE_CODE: Kind(
        {"reasoning_effort", "config", "max_turns", "thinking_display", "max_budget_usd", "append_system_prompt"}
        | {"allowed_tools", "disallowed_tools", "permission_mode", "max_thinking_tokens"},
        version="2.1.358",
        kit=Kit(conda=["nodejs 22.*"], npm=["@anthropic-ai/claude-code@{version}"], commands=["claude"]),
    ),
    AgentName.CODEX: Kind(
        {"reasoning_effort", "reasoning_summary", "config"},
        version="0.177.4",
        kit=Kit(conda=["nodejs 22.*", "ripgrep"], npm=["@openai/codex@{version}"], commands=["codex", "rg"]),
    ),
    AgentName.OPENHANDS: Kind(
        {"reasoning_effort", "disable_tool_calls", "temperature", "max_iterations", "caching_prompt", "top_p"}
        | {"num_retries", "max_budget_per_task", "drop_params", "disable_vision", "trajectory_config", "model_info"},
        version="1.6.0",  # the last ones to have the entry point that Harbor's class calls
        kit=Kit(
            conda=["python 3.13.*", "tmux 3.*"],
            pip=["openhands-ai=={version}"],
            commands=["tmux"],
            link="/opt/openhands-venv",
        ),
    ),
    AgentName.AIDER: Kind(
        {"reasoning_effort", "thinking_tokens", "cache_prompts", "auto_lint", "auto_test", "test_cmd", "stream"}
        | {"map_tokens"},
        version="0.86.2",
        kit=Kit(conda=["python 3.12.*"], pip=["aider-chat=={version}"], commands=["aider"]),
    ),
}


def check_agent(agent: Agent) -> Cause | None:
    message = _problem(agent, AGENTS[agent.name])
    return Cause(reason=Reason.INVALID_AGENT, message=message) if message else None


def _problem(agent: Agent, kind: Kind) -> str | None:
    commands = agent.kwargs.get("commands")
    if agent.name is AgentName.CUSTOM:
        return "The agent custom comes with a submission. Use `proctor submit`."
    if kind.options is not None and (unknown := agent.kwargs.keys() - kind.options):
        takes = ", ".join(sorted(kind.options)) or "none"
        return f'The agent {agent.name} has no option "{min(unknown)}" here. It takes: {takes}.'
    if not isinstance(agent.kwargs.get("config", {}), dict):
        return "kwargs.config must hold the settings themselves, not a file's name."
    if agent.name is AgentName.SHELL and not (isinstance(commands, list) and all(type(c) is str for c in commands)):
        return "The agent shell needs kwargs.commands, a list of strings."
    if agent.version and not kind.version:
        return f"The agent {agent.name} comes with Harbor, and has no other version."
    if bad := [name for name, value in agent.env.items() if not VARIABLE.fullmatch(name) or "\0" in value]:
        return f'agent.env: "{bad[0]}" cannot be a variable.'
    return None


def kit_image(name: AgentName, version: str | None = None) -> Image | None:
    kind = AGENTS[name]
    if kind.kit is None:
        return None
    recipe = json.dumps(kind.kit.to_json(), sort_keys=True).replace("{version}", version or kind.version or "")
    key = digest_of(recipe)
    return Image(key=key, kind=ImageKind.KIT, files={"kit.json": recipe}, build_seconds=KIT_SECONDS)
