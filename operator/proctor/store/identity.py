"""Who is calling, by Kubernetes' word."""

from dataclasses import dataclass
from urllib.parse import unquote

from aiohttp import web
from cachetools import TTLCache

from proctor.api.names import STORE_AUDIENCE
from proctor.clients.kube import Kube

MOST_CALLERS, TOKEN_SECONDS = 10_000, 60
RIGHT_SECONDS = 10  # as in Kubernetes' own extension servers


@dataclass(frozen=True)
class Caller:
    account: str
    """`namespace:name` of its service account."""
    pod: str
    pod_uid: str


class Identities:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._known = TTLCache[str, Caller](MOST_CALLERS, TOKEN_SECONDS)
        self._organizers = TTLCache[str, bool](MOST_CALLERS, RIGHT_SECONDS)

    async def of(self, request: web.Request) -> Caller:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if known := self._known.get(token):
            return known
        if not token:
            raise web.HTTPUnauthorized
        review = {"spec": {"token": token, "audiences": [STORE_AUDIENCE]}}
        status = (await self._kube.call("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review))["status"]
        if not status.get("authenticated") or STORE_AUDIENCE not in status.get("audiences", []):
            raise web.HTTPUnauthorized
        user = status["user"]
        pod, uid = (
            user.get("extra", {}).get(f"authentication.kubernetes.io/pod-{key}", [""])[0] for key in ("name", "uid")
        )
        caller = Caller(user["username"].removeprefix("system:serviceaccount:"), pod, uid)
        self._known[token] = caller
        return caller

    async def is_organizer(self, request: web.Request) -> bool:
        """Of a request that the API server forwarded. The right is cluster-wide, so no namespace can grant it."""
        headers, prefix = request.headers, "x-remote-extra-"
        extra = {
            unquote(name[len(prefix) :].lower()): headers.getall(name)
            for name in headers
            if name.lower().startswith(prefix)
        }
        spec = {
            "user": headers["X-Remote-User"],
            "groups": headers.getall("X-Remote-Group", []),
            "extra": extra,
            "resourceAttributes": {"group": STORE_AUDIENCE, "resource": "hiddenresults", "verb": "get"},
        }
        if (allowed := self._organizers.get(key := repr(spec))) is None:
            review = await self._kube.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
            allowed = self._organizers[key] = bool(review["status"]["allowed"])
        return allowed


IDENTITIES = web.AppKey("identities", Identities)
CALLER = web.RequestKey("caller", Caller)
