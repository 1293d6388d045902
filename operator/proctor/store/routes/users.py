"""The API for people. It extends Kubernetes' own: the API server authenticates each caller, applies RBAC, and forwards.

Large transfers are `proxy` subresources, which the API server does not cut off after a minute.
"""

import ssl

from aiohttp import web

from proctor.api.names import STORE_API
from proctor.store.identity import IDENTITIES, Identities
from proctor.store.routes import backups, contests, results, uploads
from proctor.store.routes.plumbing import DIGEST, STORE, Handler, errors
from proctor.store.service import Store

NAME = "{name:[a-z0-9.-]+}"
IN_NAMESPACE = f"{STORE_API}/namespaces/{{namespace:[a-z0-9-]+}}"
# Outside a namespace these are the organizers'. Inside one they are that namespace's own.
LIBRARY = [
    ("POST", "uploads", uploads.find_missing),
    ("PUT", f"uploads/{DIGEST}/proxy", uploads.add_task),
    ("POST", "catalogs", uploads.add_catalog),
    ("GET", f"catalogs/{DIGEST}", uploads.read_catalog),
    ("GET", f"catalogs/{DIGEST}/log", uploads.read_build_logs),
]
OF_CLUSTER = [
    ("POST", "kits", uploads.order_kit),
    ("GET", f"kits/{DIGEST}", uploads.read_kit),
    ("POST", "decisions", contests.decide),
    ("GET", "backups/store/proxy", backups.back_up),
    ("PUT", "backups/store/proxy", backups.restore),
]
OF_NAMESPACE = [
    ("PUT", f"bundles/{DIGEST}/proxy", uploads.add_bundle),
    ("GET", f"results/{NAME}", results.read),
    ("GET", f"results/{NAME}/proxy", results.download),
    ("GET", f"results/{NAME}/record", results.read_record),
    ("GET", f"results/{NAME}/log", results.read_logs),
    ("GET", f"leaderboards/{NAME}", contests.read_leaderboard),
    ("POST", "choices", contests.choose),
]
VERBS = {"GET": "get", "POST": "create", "PUT": "update"}


def application(store: Store, identities: Identities, proxy_names: list[str]) -> web.Application:
    """`proxy_names` are the names that the API server's certificate may have. Empty means any that its CA signed."""

    @web.middleware
    async def only_the_api_server(request: web.Request, handler: Handler) -> web.StreamResponse:
        subject = (request.get_extra_info("peercert") or {}).get("subject")
        names = {value for part in subject or () for key, value in part if key == "commonName"}
        if not subject or (proxy_names and not names.intersection(proxy_names)):
            raise web.HTTPUnauthorized(text="Reach the store through the Kubernetes API server.")
        return await handler(request)

    app = web.Application(middlewares=[only_the_api_server, errors], client_max_size=8 * 2**20)
    app[STORE], app[IDENTITIES] = store, identities
    app.router.add_get(STORE_API, discover)
    for prefix, routes in ((STORE_API, LIBRARY + OF_CLUSTER), (IN_NAMESPACE, LIBRARY + OF_NAMESPACE)):
        app.add_routes(web.route(method, f"{prefix}/{path}", handler) for method, path, handler in routes)
    return app


def tls(certificate: str, key: str, proxy_authority: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=proxy_authority)
    context.verify_mode = ssl.CERT_REQUIRED if proxy_authority else ssl.CERT_NONE
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # not every cluster's own certificates would pass
    context.load_cert_chain(certificate, key)
    return context


async def discover(_: web.Request) -> web.Response:
    resources: dict[str, dict[str, object]] = {}
    for route in LIBRARY + OF_CLUSTER + OF_NAMESPACE:
        name = "/".join(route[1].split("/")[::2])
        known = {
            "name": name,
            "singularName": "",
            "namespaced": route not in OF_CLUSTER,
            "kind": name.split("/")[0].title(),
        }
        resources.setdefault(name, known | {"verbs": []})["verbs"].append(VERBS[route[0]])  # type: ignore[attr-defined]
    listing = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": STORE_API.removeprefix("/apis/")}
    return web.json_response(listing | {"resources": list(resources.values())})
