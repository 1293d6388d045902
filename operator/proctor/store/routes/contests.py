"""Leaderboards and decisions, and the webhook that tells a team at once why its run would be refused."""

from datetime import UTC, datetime

from aiohttp import web

from proctor.api.competition import Act, Request
from proctor.api.resource import Cause
from proctor.api.run import EvaluationRun
from proctor.rules.competition import enter
from proctor.store import decisions
from proctor.store.errors import UnknownError
from proctor.store.identity import IDENTITIES
from proctor.store.routes.plumbing import STORE, body, reply


async def read_leaderboard(request: web.Request) -> web.Response:
    organizer = "public" not in request.query and await request.app[IDENTITIES].is_organizer(request)
    board = request.app[STORE].competitions.leaderboard(request.match_info["name"], organizer=organizer)
    return web.json_response(text=board.model_dump_json())


async def decide(request: web.Request) -> web.Response:
    return reply(decisions.decide(request.app[STORE], await body(request, Request), request.headers["X-Remote-User"]))


async def choose(request: web.Request) -> web.Response:
    asked = await body(request, Request)
    own = Request(act=Act.CHOOSE, why=asked.why, subject=asked.subject, namespace=request.match_info["namespace"])
    return reply(decisions.decide(request.app[STORE], own, request.headers["X-Remote-User"]))


async def review(request: web.Request) -> web.Response:
    """A courtesy. What it lets through, or never sees, the operator still decides."""
    store, asked = request.app[STORE], (await request.json())["request"]
    run, answer = EvaluationRun.model_validate(asked["object"]), {"uid": asked["uid"], "allowed": True}
    team, name = asked["namespace"], run.spec.competition
    try:
        if name and team != store.settings.namespaces.home:
            book, created = store.competitions.sound_book(name), run.metadata.creation_timestamp or datetime.now(UTC)
            verdict = enter(book, store.competitions.attempts(name, team), team, run.spec, created)
            if isinstance(verdict, Cause):
                answer |= {"allowed": False, "status": {"code": 403, "message": f"{verdict.reason}: {verdict.message}"}}
    except UnknownError as error:
        answer["warnings"] = [str(error)]
    return web.json_response({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": answer})
