"""The commands that put a person's decision on record."""

from typing import TYPE_CHECKING, Annotated

import typer

from proctor.api import names
from proctor.api.errors import ProctorError
from proctor.cli.options import Contest, Context, Namespace, RunName, Undo, Why, on_cluster
from proctor.cli.terminal import say

if TYPE_CHECKING:
    from proctor.clients.proctor import Proctor


def choose(run: RunName, namespace: Namespace = None, context: Context = None) -> None:
    """Choose this run's submission for final scoring, in place of your best."""
    _decide(context, namespace, act="Choose", subject=run, why="The team's choice.")


def refund(run: RunName, why: Why, undo: Undo = False, namespace: Namespace = None, context: Context = None) -> None:
    """Give a run's attempt back. Its score then does not count."""
    _decide(context, namespace, act="Refund", subject=run, why=why, undo=undo)


def resume(run: RunName, why: Why, namespace: Namespace = None, context: Context = None) -> None:
    """Go on with a run that the cluster failed. Its finished trials stand."""
    from proctor.api.competition import Act, Request

    async def reopen(proctor: "Proctor") -> None:
        if (found := await proctor.run(run)) is None:
            raise ProctorError(f"There is no run {run} in {proctor.namespace}. One that was deleted cannot be resumed.")
        done = await proctor.decide(
            Request(act=Act.RESUME, subject=found.metadata.uid, namespace=proctor.namespace, why=why)
        )
        nudge = {"metadata": {"annotations": {names.RESUMED_ANNOTATION: done.time.isoformat()}}}
        await proctor.kube.call("PATCH", f"{names.runs(proctor.namespace)}/{run}", nudge)
        async for now in proctor.versions(run):
            if now.status != found.status:
                break
        say(f"{run} goes on.")

    on_cluster(context, namespace, reopen)


def disqualify(
    competition: Contest,
    team: Annotated[str, typer.Argument(help="Its namespace.")],
    why: Why,
    undo: Undo = False,
    context: Context = None,
) -> None:
    """Take a team off the leaderboard, and refuse its further runs."""
    _decide(context, None, act="Disqualify", competition=competition, subject=team, why=why, undo=undo)


def withdraw(
    competition: Contest,
    task: Annotated[str, typer.Argument(help="Its name.")],
    why: Why,
    stage: Annotated[str, typer.Option(help="Its stage, or `final`. By default, the one that has run it.")] = "",
    undo: Undo = False,
    context: Context = None,
) -> None:
    """Take a broken task out of every team's score in its stage, past and future."""
    _decide(context, None, act="Withdraw", competition=competition, subject=task, stage=stage, why=why, undo=undo)


def baseline(
    competition: Contest,
    run: RunName,
    stage: Annotated[str, typer.Option(help="The stage whose tasks the run scored, or `final`.")],
    name: Annotated[str, typer.Option(help="As the leaderboard shows it.")],
    why: Why = "A baseline.",
    undo: Undo = False,
    namespace: Namespace = None,
    context: Context = None,
) -> None:
    """Show a finished run on a stage's leaderboard, without a rank."""
    _decide(
        context,
        namespace,
        act="Baseline",
        competition=competition,
        subject=run,
        stage=stage,
        label=name,
        why=why,
        undo=undo,
    )


def _decide(context: str | None, namespace: str | None, **fields: object) -> None:
    from proctor.api.competition import Request

    done = on_cluster(
        context, namespace, lambda own: own.decide(Request.model_validate(fields | {"namespace": own.namespace}))
    )
    say(f"On record: {'undo ' * done.undo}{done.act.lower()} {fields['subject']}, by {done.who}.")
