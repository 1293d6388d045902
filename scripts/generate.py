"""Writes the files that follow from the models, commands and values. With --check, fails if one is out of date."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
import yaml

from proctor.api.crds import definitions
from proctor.api.model import Json
from proctor.cli import app

ROOT = Path(__file__).parents[1]
NOTICE = "Generated from operator/proctor/api by `make generate`."
CHART = ROOT / "charts/proctor"
# Kubernetes checks what is inside these.
OPEN_VALUES = ("labels", "mirrors", "nodeSelector", "resources")
KINDS = {"cpus": "number", "cpuRequestScale": "number", "retentionDays": "integer"}


def rows(schema: Json, path: str) -> Iterator[str]:
    for name, field in schema.get("properties", {}).items():
        if name == "metadata":
            continue
        kind = " or ".join(f"`{value}`" for value in field.get("enum", [])) or field["type"]
        notes = ["Required."] * (name in schema.get("required", []) and path.startswith("spec"))
        notes += [f"Default: `{yaml.safe_dump(field['default']).split()[0]}`."] if "default" in field else []
        yield f"| `{path}{name}` | {kind} | {' '.join([field.get('description', ''), *notes]).strip()} |"
        if name != "conditions":
            yield from rows(field.get("items", field), f"{path}{name}.")


def values_schema(name: str, default: object) -> Json:
    """Each value keeps its default's type, and a misspelt key is an error."""
    if isinstance(default, dict):
        inner = {key: values_schema(key, value) for key, value in default.items() if name not in OPEN_VALUES}
        return {"type": "object"} | ({"additionalProperties": False, "properties": inner} if inner else {})
    kind = KINDS.get(name) or {bool: "boolean", int: "integer", list: "array"}.get(type(default), "string")
    return {"type": [kind, "null"] if default is None else kind} | ({"minimum": 0} if kind in KINDS.values() else {})


def commands(name: str, command: Any) -> Iterator[str]:
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", inner)
    if hasattr(command, "commands"):
        return
    arguments = {each: each.metavar or each.name.upper() for each in command.params if each.opts[0][0] != "-"}
    usage = " ".join([name, *(word if each.required else f"[{word}]" for each, word in arguments.items())])
    yield from ("", f"## {usage}", "", command.help)
    if command.params:
        yield from ("", "| | |", "|---|---|")
    for each in command.params:
        words = ", ".join(
            f"`{word}`" for word in ([arguments[each]] if each in arguments else each.opts + each.secondary_opts)
        )
        default = f" Default: `{each.default}`." if each.default and not each.secondary_opts else ""
        yield f"| {words} | {each.help or ''}{default} |"


def generated() -> dict[Path, str]:
    files = {}
    reference = [f"<!-- {NOTICE} -->", "# Resources", "", "`kubectl explain` prints the same descriptions."]
    for crd in definitions():
        text = f"# {NOTICE}\n" + yaml.dump(crd, sort_keys=False, allow_unicode=True, width=120)
        for folder in ("crds", "charts/proctor/crds"):
            files[ROOT / folder / f"{crd['spec']['names']['plural']}.yaml"] = text
        version = crd["spec"]["versions"][0]
        schema = version["schema"]["openAPIV3Schema"]
        heading = f"`{crd['spec']['group']}/{version['name']}`, {crd['spec']['scope'].lower()} scope."
        reference += ["", f"## {crd['spec']['names']['kind']}", "", f"{schema['description']} {heading}", ""]
        reference += ["| Field | Type | Meaning |", "|---|---|---|", *rows(schema, "")]
    usage = [f"<!-- {NOTICE.replace('/api', '/cli')} -->", "# Commands", "", "`--help` prints the same."]
    usage += commands("proctor", typer.main.get_command(app))
    schema = values_schema("", yaml.safe_load((CHART / "values.yaml").read_text()))
    schema["properties"]["global"] = {"type": "object"}  # for a chart that includes this one
    return files | {
        ROOT / "docs/resources.md": "\n".join(reference) + "\n",
        ROOT / "docs/commands.md": "\n".join(usage) + "\n",
        CHART / "values.schema.json": json.dumps(schema, indent=2) + "\n",
    }


if __name__ == "__main__":
    for path, text in generated().items():
        if "--check" not in sys.argv:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            sys.exit(f"{path.relative_to(ROOT)} is out of date. Run `make generate`.")
