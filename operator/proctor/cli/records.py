"""`proctor export` and `proctor compare`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from proctor.api.errors import ProctorError
from proctor.cli.options import AsJson, Context, Namespace, RunName, on_cluster
from proctor.cli.terminal import out, plain, table

if TYPE_CHECKING:
    from proctor.api.record import Record
    from proctor.clients.proctor import Proctor

Side = Annotated[str, typer.Argument(help="A run, or a file that `proctor export` wrote.")]


def export(
    run: RunName,
    predictions: Annotated[bool, typer.Option("--predictions", help="Its patches, in SWE-bench Pro's form.")] = False,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Print a run's manifest, results and scoring events as one JSON document, in mid-run too."""

    async def as_predictions(proctor: "Proctor") -> str:
        from proctor.cli.flows.download import job_folder
        from proctor.formats import predictions, stage_one

        async with job_folder(proctor, run) as folder:
            return predictions.write(stage_one.patches(folder), run)

    if predictions:
        print(on_cluster(context, namespace, as_predictions), end="")
    else:
        print(on_cluster(context, namespace, lambda proctor: proctor.record(run)).model_dump_json(indent=2))


def compare(a: Side, b: Side, namespace: Namespace = None, context: Context = None, as_json: AsJson = False) -> None:
    """Say how two runs' conditions differ, then which tasks flipped from A to B, and by how much the score moved."""
    from proctor.rules import comparison

    found = comparison.compare(_record(a, context, namespace), _record(b, context, namespace))
    if as_json:
        print(found.model_dump_json(indent=2))
        return
    out.print("They differ in:" if found.differences else "Tasks, models, settings and error counts are the same.")
    for difference in found.differences:
        out.print(plain(f"  {difference}"))
    if found.gained or found.lost:
        out.print()
        table(
            ("TASK", "A", "B"),
            sorted([*((task, 0, 1) for task in found.gained), *((task, 1, 0) for task in found.lost)]),
        )
    if found.difference is None or found.interval is None:
        raise ProctorError("They have no finished task in common.")
    low, high = found.interval
    out.print(
        f"\nB - A = {found.difference:+.3f} over {found.tasks} shared tasks "
        f"(95% paired interval {low:+.3f} to {high:+.3f})"
    )


def _record(name: str, context: str | None, namespace: str | None) -> "Record":
    from proctor.api.record import Record

    if not Path(name).is_file():
        return on_cluster(context, namespace, lambda proctor: proctor.record(name))
    try:
        return Record.model_validate_json(Path(name).read_text("utf-8-sig"))
    except ValueError as error:
        raise ProctorError(f"{name} is not what `proctor export` writes, in UTF-8.") from error
