"""`proctor check`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from proctor.api.errors import ProctorError
from proctor.cli.options import AsJson, Context, on_cluster
from proctor.cli.terminal import out, plain, say, table

if TYPE_CHECKING:
    from proctor.clients.proctor import Proctor
    from proctor.formats.recount import Report


def check(
    path: Annotated[Path, typer.Argument(metavar="ZIP", help="A Stage I ZIP, or a Harbor job directory.")],
    tasks: Annotated[
        str | None, typer.Option(metavar="PATH", help="The dataset's tasks. The score is then out of all of them.")
    ] = None,
    dataset: Annotated[str | None, typer.Option(help="The same from a Dataset, for organizers.")] = None,
    context: Context = None,
    as_json: AsJson = False,
) -> None:
    """Recompute a run's pass@1 from its reward.txt files. Fails if the challenge would reject the ZIP."""
    from proctor.formats import stage_one

    names = _task_names(tasks) if tasks else None
    if dataset:
        names = on_cluster(context, None, lambda proctor: _dataset_names(proctor, dataset))
    show(stage_one.check(path, names), as_json=as_json)


def show(report: "Report", *, as_json: bool) -> None:
    if as_json:
        print(report.model_dump_json(indent=2))
    elif report.rewards:
        table(("TASK", "REWARD"), ((task, f"{reward:g}") for task, reward in report.rewards.items()))
        out.print(plain(f"Agent: {', '.join(report.agents)}. Model: {', '.join(report.models) or 'none'}."))
        untried = f", {len(report.missing)} not tried" if report.missing else ""
        out.print(f"pass@1 = {report.pass_at_1:g} ({report.solved} of {report.total} tasks{untried})")
    for mistake in report.mistakes:
        say(f"{mistake.kind}: {mistake.message}", style="red")
    if report.mistakes:
        raise typer.Exit(1)


def _task_names(spec: str) -> list[str]:
    from proctor.formats.folders import find_tasks, label
    from proctor.formats.sources import task_source

    with task_source(spec, say) as root:
        return [label(folder).name for folder in find_tasks(root)]


async def _dataset_names(proctor: "Proctor", name: str) -> list[str]:
    dataset = await proctor.dataset(name)
    if dataset is None:
        raise ProctorError(f'There is no dataset "{name}".')
    return [task.name for task in (await proctor.datasets.catalog(dataset.spec.digest)).tasks]
