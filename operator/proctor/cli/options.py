"""Options that commands share, and the way from them to a cluster."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Annotated

import typer

from proctor.api.errors import ProctorError, by_field

if TYPE_CHECKING:
    from proctor.clients.proctor import Proctor

RunName = Annotated[str, typer.Argument(metavar="RUN", help="A run's name, or the UID of an earlier one of that name.")]
Namespace = Annotated[str | None, typer.Option("--namespace", "-n", help="By default, that of the kubeconfig.")]
Context = Annotated[str | None, typer.Option(help="The kubeconfig's context to use.")]
Why = Annotated[str, typer.Option("--reason", help="Why. It goes on record, with who you are.")]
Undo = Annotated[bool, typer.Option("--undo", help="Take it back.")]
Contest = Annotated[str, typer.Argument(metavar="COMPETITION", help="The Competition's name.")]
Include = Annotated[list[str] | None, typer.Option("--include-task-name", "-i", help="A pattern of tasks to run.")]
Languages = Annotated[str | None, typer.Option(help="Only tasks in these, such as go,python.")]
Limit = Annotated[int | None, typer.Option("--limit", "--n-tasks", "-l", min=1, help="Only the first tasks, by name.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]


def on_cluster[Result](
    context: str | None, namespace: str | None, work: Callable[["Proctor"], Awaitable[Result]]
) -> Result:
    import asyncio

    import aiohttp
    from pydantic import ValidationError

    from proctor.clients.kube import Kube
    from proctor.clients.proctor import Proctor

    async def connected() -> Result:
        async with Kube.connect(context) as kube:
            return await work(Proctor(kube, namespace or kube.namespace))

    try:
        return asyncio.run(connected())
    except ValidationError as error:
        raise ProctorError(by_field(error)) from error
    except (aiohttp.ClientError, TimeoutError) as error:
        raise ProctorError(f"The cluster did not answer: {error}") from error
