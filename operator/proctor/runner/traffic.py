"""Answers the gateway. Only the runner knows which phase a trial is in, and so what its pod may reach."""

import asyncio
import contextlib
import socket
import time
from collections import Counter
from collections.abc import Callable, Sequence

from proctor.api import names
from proctor.api.allow_list import Rule, Turn
from proctor.api.plan import Plan, View
from proctor.api.traffic import Ask, Grant, Report, Request, Traffic, Usage
from proctor.rules.blame import Fault
from proctor.rules.network import decide

GATEWAY_LOST = Fault(reason="GatewayLost", message="The gateway ended in mid-request, or could not be reached.")
LISTED_REQUESTS, REPORT_SECONDS, PROBE_SECONDS = 2000, 30, 0.5
# A lost replica stays in its Service for most of a minute, and trials that started between failures would lose retries.
STEADY_SECONDS = 5


class Journal:
    """One trial's requests."""

    def __init__(self, earlier: Traffic) -> None:
        self._earlier = earlier
        self._requests = Counter[Request]()
        self._packages = set(earlier.packages)
        self.misses = 0
        """Requests for what does not exist."""
        self._unlisted, self._calls, self.usage = earlier.unlisted, earlier.model_calls, earlier.usage

    def add(self, turn: Turn | None, ask: Ask, report: Report) -> None:
        host = ask.host if ask.port in (80, 443, names.GATEWAY_PORT) else f"{ask.host}:{ask.port}"
        outcome = report.model_dump(include={"status", "refusal", "outage"})
        request = Request(phase=turn or "None", method=ask.method, host=host[:260], path=ask.path, **outcome)
        # Refusals have room of their own, so that no flood of downloads can hide one.
        if request in self._requests or len(self._requests) < LISTED_REQUESTS * (2 if report.refusal else 1):
            self._requests[request] += ask.method != "CONNECT" or bool(report.refusal)
        else:
            self._unlisted += 1
        self.misses += report.status == 404
        self._packages.update([report.package] if report.package else [])
        self._calls += ask.host == names.GATEWAY_HOST and not report.refusal
        if new := report.usage:
            old = self.usage or Usage()
            self.usage = Usage(model=new.model or old.model, **{n: v + getattr(old, n) for n, v in new if n != "model"})

    def traffic(self) -> Traffic:
        requests = [request.model_copy(update={"count": count}) for request, count in self._requests.items() if count]
        return Traffic(
            requests=[*self._earlier.requests, *requests],
            unlisted=self._unlisted,
            model_calls=self._calls,
            usage=self.usage,
            packages=sorted(self._packages),
        )


class Access:
    """What one pod may reach now."""

    def __init__(self, view: View, journal: Journal, judge: Callable[[Grant, Report | None], None]) -> None:
        """`judge` hears how each request went. No report means that the gateway died."""
        self.view, self.journal, self.judge = view, journal, judge
        self.turn: Turn | None = None
        self.narrowed: Sequence[str] | None = None
        self.permits: dict[asyncio.Task[None], tuple[asyncio.StreamWriter, Ask]] = {}

    async def switch(self, turn: Turn | None) -> None:
        """Returns when every request of the phase before has ended, and is on record."""
        if turn is not self.turn:
            self.turn, under_way = turn, list(self.permits)
            self.withdraw(lambda _: True)
            if under_way and (await asyncio.wait(under_way, timeout=REPORT_SECONDS))[1]:
                self.judge(Grant(), None)

    def withdraw(self, which: Callable[[Ask], bool]) -> None:
        for writer, ask in self.permits.values():
            if which(ask) and not writer.is_closing():
                writer.write_eof()


class Warden:
    def __init__(self, plan: Plan, model_grant: Callable[[], Grant]) -> None:
        self._plan, self._model_grant = plan, model_grant
        self.rules: Sequence[Rule] = ()
        self.pods: dict[str, Access] = {}
        """By address."""
        self.gateway_is_up = asyncio.Event()
        self._doubted_until = 0.0

    @property
    def is_needed(self) -> bool:
        return bool(self._plan.admission.spec.model) or any(not rule.cidr for rule in self.rules)

    def follow(self, rules: Sequence[Rule]) -> None:
        if rules != self.rules:
            self.rules = rules
            for access in self.pods.values():
                access.withdraw(lambda ask, access=access: bool(self._grant(access, ask).refusal))  # type: ignore[misc]

    async def converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, ValueError):
            ask, own = Ask.model_validate_json(await reader.readline()), asyncio.current_task()
            if own and (access := self.pods.get(ask.address)):
                grant, turn, report = self._grant(access, ask), access.turn, None
                access.permits[own] = writer, ask
                try:
                    writer.write(grant.model_dump_json(exclude_defaults=True).encode() + b"\n")
                    report = Report.model_validate_json(await reader.readline())
                    access.journal.add(turn, ask, report)
                finally:
                    del access.permits[own]
                    access.judge(grant, report)

    async def watch_gateway(self) -> None:
        while True:
            await self.confirm_gateway()
            await asyncio.sleep(PROBE_SECONDS)

    async def confirm_gateway(self) -> None:
        """A request that finds no gateway leaves no trace, so every trial that could have made one is void."""
        if not self.is_needed or await asyncio.to_thread(_answers, self._plan.gateway.address):
            if time.monotonic() >= self._doubted_until:
                self.gateway_is_up.set()
            return
        self._doubted_until = time.monotonic() + STEADY_SECONDS
        self.gateway_is_up.clear()
        for access in list(self.pods.values()):
            if access.turn:
                access.judge(Grant(), None)

    def _grant(self, access: Access, ask: Ask) -> Grant:
        if access.turn is None:
            return Grant(refusal="The network is closed between a trial's phases.")
        if ask.host != names.GATEWAY_HOST:
            return decide(ask, self.rules, access.turn, access.narrowed, access.view)
        return self._model_grant() if access.turn is Turn.AGENT else Grant(refusal="Only the agent may call the model.")


def _answers(address: str) -> bool:
    """The kernel makes the handshake, however busy the gateway is."""
    try:
        socket.create_connection((address, names.GATEWAY_PORT), timeout=5).close()
    except OSError:
        return False
    return True
