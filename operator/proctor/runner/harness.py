"""An agent whose class runs in the harness pod. The class reaches the task's pod only by asking, and only while asked.

The runner pulls each request, so the harness needs no way to the runner and can never flood it.
"""

import asyncio
import contextlib
import io
import itertools
import shutil
from pathlib import Path
from typing import IO, Any, override

from harbor.agents.base import BaseAgent
from harbor.agents.capabilities import AgentCapabilities
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trial.config import AgentConfig
from harbor.models.trial.result import AgentInfo

from proctor.api import harness
from proctor.api.model import Json
from proctor.api.names import GATEWAY_HOST, GATEWAY_URL
from proctor.formats.trial import sound_context
from proctor.rules.models import PLACEHOLDER
from proctor.runner.connection import SandboxLostError
from proctor.runner.environment import PodEnvironment
from proctor.runner.sandbox import Sandbox, spool

AT_ONCE = 8
# For a class that is told to stop, to write its trajectory.
STOP_SECONDS = 3
CONTEXT_BYTES = 8 * 2**20
# What the challenge promises a class.
CONTRACT = {
    f"{client}_{name}": value
    for client in ("OPENAI", "REACT_AGENT")
    for name, value in (("BASE_URL", f"{GATEWAY_URL}/v1"), ("API_KEY", PLACEHOLDER))
}
# Any other address is refused at once, and shows in the trial's record.
CLOSED = {"http_proxy": GATEWAY_URL, "https_proxy": GATEWAY_URL, "no_proxy": f"localhost,127.0.0.1,{GATEWAY_HOST}"}


class AgentCrashedError(Exception):
    """The class raised an error, or its process ended."""


class Harness:
    """The process in the harness pod. It starts early, so that its imports overlap the wait for a model."""

    def __init__(self, sandbox: Sandbox, env: dict[str, str], *, submitted: bool) -> None:
        self.sandbox = sandbox
        self._orders = asyncio.Queue[Json]()
        self._reports = asyncio.Queue[tuple[harness.Report, bytes]]()
        self._environment: PodEnvironment | None = None
        self._serving = set[asyncio.Task[None]]()
        self._settled = asyncio.Event()
        path = {"PYTHONPATH": f"{harness.SUBMISSION}:{harness.CHALLENGE_HARBOR}:/opt/proctor"} if submitted else {}
        command = f"mkdir -p {harness.LOGS} {harness.SUBMISSION} && cd {harness.SUBMISSION} && "
        command += (
            f"exec python -P -m proctor.harness {'' if submitted else 'terminus'} > {harness.LOGS}/harness.log 2>&1"
        )
        self._process = asyncio.create_task(sandbox.run(command, "", None, CLOSED | CONTRACT | env | path, None))
        self._pulling = asyncio.create_task(self._pull())
        for task in (self._process, self._pulling):
            task.add_done_callback(lambda _: self._settled.set())

    async def await_imports(self, seconds: float) -> None:
        """Until the process asks for its first order, or has ended. Whatever went wrong, that order will show."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._settled.wait(), seconds)

    async def perform(self, order: Json, environment: PodEnvironment, context: AgentContext) -> harness.Report:
        self._environment = environment
        self._orders.put_nowait(order | {"user": environment.default_user})
        try:
            return await self._report(context)
        except asyncio.CancelledError:
            self._shut_out()
            self._orders.put_nowait({"do": "stop"})
            with contextlib.suppress(TimeoutError, AgentCrashedError):
                await asyncio.wait_for(self._report(context), STOP_SECONDS)
            raise
        finally:
            self._shut_out()

    async def end(self) -> None:
        tasks = (self._process, self._pulling, *self._serving)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _report(self, context: AgentContext) -> harness.Report:
        reported = asyncio.create_task(self._reports.get())
        try:
            await asyncio.wait((reported, self._process, self._pulling), return_when=asyncio.FIRST_COMPLETED)
        finally:
            reported.cancel()
        if not reported.done():
            if self._process.done() and not self._process.exception():
                raise AgentCrashedError(f"Its process exited with code {self._process.result().code}.")
            raise AgentCrashedError("Its pod was lost, or it sent what makes no sense.")
        report, counted = reported.result()
        for name, value in sound_context(counted):
            setattr(context, name, value)
        if report.error:
            raise AgentCrashedError(report.error)
        return report

    def _shut_out(self) -> None:
        self._environment = None

    async def _pull(self) -> None:
        room = asyncio.Semaphore(AT_ONCE + 1)  # one always waits for the next order
        for number in itertools.count():
            await room.acquire()
            data = spool()
            while (note := await self.sandbox.relay({"take": number}, io.BytesIO(), data)) is None:
                await asyncio.sleep(0.05)
            self._serving.add(
                task := asyncio.create_task(self._serve(number, harness.Request.model_validate(note), data))
            )
            task.add_done_callback(self._serving.discard)
            task.add_done_callback(lambda _: room.release())

    async def _serve(self, number: int, request: harness.Request, data: IO[bytes]) -> None:
        with data, spool() as result, contextlib.suppress(SandboxLostError):
            try:
                answer = await self._answer(request, data, result)
            except Exception as error:
                answer = {"error": str(error), "missing": isinstance(error, FileNotFoundError)}
            await self.sandbox.relay({"give": number, "answer": answer}, result, io.BytesIO())

    async def _answer(self, request: harness.Request, data: IO[bytes], result: IO[bytes]) -> Json:
        environment = self._environment
        if request.next_order:
            self._settled.set()
            return await self._orders.get()
        if request.report and self._reports.empty():
            data.seek(0)
            self._reports.put_nowait((request.report, data.read(CONTEXT_BYTES)))
        elif environment is None:
            raise RuntimeError("The agent's phase is over.")
        elif command := request.exec:
            with spool() as stderr:
                wanted = await environment.request(
                    command.command, command.cwd, command.env, command.timeout, command.user
                )
                code, size = await environment.sandbox.run_into(wanted, result, stderr), result.tell()
                stderr.seek(0)
                shutil.copyfileobj(stderr, result)
            return {"code": code, "stdout": size}
        elif request.upload:
            await environment.sandbox.upload_archive(data, request.upload)
        elif request.download:
            return {"leftOut": await environment.sandbox.download_archive(request.download.to_json(), result)}
        return {}


class RemoteAgent(BaseAgent):
    capabilities = AgentCapabilities(skills=True, mcp_servers=True)

    def __init__(self, logs_dir: Path, config: AgentConfig, process: Harness | None, **options: Any) -> None:
        """In a trial's second half there is no process, and nothing calls the agent."""
        super().__init__(logs_dir, config.model_name, **options)
        self._config, self._process, self._said = config, process, harness.Report(name=config.name or "custom")

    @staticmethod
    @override
    def name() -> str:
        return "harness"

    @override
    def version(self) -> str | None:
        return self._said.version

    @override
    def to_agent_info(self) -> AgentInfo:
        return super().to_agent_info().model_copy(update={"name": self._said.name})

    @override
    async def setup(self, environment: BaseEnvironment) -> None:
        assert isinstance(environment, PodEnvironment) and self._process
        order = {
            "do": "setup",
            "agent": self._config.model_dump(
                mode="json", exclude_defaults=True, context={"redact_sensitive_env": False}
            ),
            "session": self.session_id,
            "task": environment.environment_name,
            "environment": environment.task_env_config.model_dump(
                mode="json", include={"workdir", "cpus", "memory_mb"}
            ),
            "options": {
                "mcp_servers": [server.model_dump(mode="json") for server in self.mcp_servers],
                "skills_dir": self.skills_dir,
            },
        }
        self._said = await self._process.perform(order, environment, AgentContext())

    @override
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        assert isinstance(environment, PodEnvironment) and self._process
        await self._process.sandbox.upload([("instruction", instruction.encode())], harness.INBOX)
        await self._process.perform({"do": "run"}, environment, context)
