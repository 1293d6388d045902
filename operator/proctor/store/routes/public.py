"""What needs no login: the leaderboard as teams see it. It is safe to put behind an Ingress."""

import functools
import time

from aiohttp import web

from proctor.formats.page import index_page, leaderboard_page
from proctor.store.routes.plumbing import STORE, errors
from proctor.store.service import Store

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}


def application(store: Store) -> web.Application:
    # However many read it, the store makes each page once a second.
    @functools.lru_cache(maxsize=32)
    def render(name: str, form: str, _second: int) -> str:
        board = store.competitions.leaderboard(name, organizer=False)
        return board.model_dump_json() if form else leaderboard_page(board)

    async def index(_: web.Request) -> web.Response:
        return web.Response(text=index_page(store.competitions.names()), content_type="text/html", headers=HEADERS)

    async def board(request: web.Request) -> web.Response:
        form = request.match_info.get("form", "")
        text = render(request.match_info["name"], form, int(time.monotonic()))
        return web.Response(text=text, content_type="application/json" if form else "text/html", headers=HEADERS)

    app = web.Application(middlewares=[errors])
    app[STORE] = store
    app.add_routes([web.get("/", index), web.get("/{name}", board), web.get("/{name}/{form:json}", board)])
    return app
