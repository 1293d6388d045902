"""The registry client logs in the way that the registry asks."""

import json

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from proctor.api.model import digest_of
from proctor.clients.http import ApiError
from proctor.clients.registry import Repository
from tests.unit import given


class Registry:
    """A mock. With a `token_field` it asks for a Bearer token, and gives it under that name."""

    def __init__(self, token_field):
        self.token_field, self.password, self.forbids = token_field, "first", False
        self.stored, self.grants, self.uploads, self.refusals = {}, [], 0, 0

    async def handle(self, request):
        sent, basic, token = request.headers.get("Authorization"), f"Basic {self.password}", f"for-{self.password}"
        if request.path == "/token":
            self.grants.append(dict(request.query))
            return web.json_response({self.token_field: token}) if sent == basic else web.Response(status=401)
        if sent != (f"Bearer {token}" if self.token_field else basic):
            self.refusals += 1
            if sent and self.forbids:
                return web.Response(status=403)
            bearer = f'Bearer realm="{request.url.origin()}/token",service="mock"'
            return web.Response(status=401, headers={"WWW-Authenticate": bearer if self.token_field else "Basic"})
        if request.method == "POST":
            self.uploads += 1
            return web.Response(status=202, headers={"Location": "/v2/tasks/blobs/uploads/1?_state=kept"})
        if request.method == "PUT":
            content = await request.read()
            if "uploads" in request.path and dict(request.query) != {"_state": "kept", "digest": digest_of(content)}:
                return web.Response(status=400)
            self.stored[digest_of(content)] = content
            return web.Response(status=201)
        found = self.stored.get(request.url.name)
        return web.Response(body=found, status=200 if found else 404)

    def write_secret(self, password):
        self.secret.write_text(json.dumps({"auths": {self.host: {"auth": password}}}))


@pytest.fixture(params=[None, "token", "access_token"], ids=["basic", "bearer", "oauth"])
def registry(request):
    return Registry(request.param)


@pytest.fixture
async def repository(registry, tmp_path):
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", registry.handle)
    async with Server(app, host="127.0.0.1") as server, aiohttp.ClientSession() as session:
        registry.host, registry.secret = f"127.0.0.1:{server.port}", tmp_path / "secret"
        registry.write_secret(registry.password)
        yield Repository(session, given.plain_registry(registry.host), registry.secret)


async def test_one_login_serves_a_whole_push_and_pull(registry, repository):
    layer = await repository.put_blob(b"layer")
    manifest = await repository.manifest(await repository.put_manifest({"layers": [layer]}))
    assert await repository.blob(manifest["layers"][0]["digest"]) == b"layer"
    assert registry.refusals == 1
    grant = {"service": "mock", "scope": "repository:tasks:pull,push"}
    assert registry.grants == ([grant] if registry.token_field else [])


async def test_a_blob_that_is_there_is_not_sent_again(registry, repository):
    assert await repository.put_blob(b"layer") == await repository.put_blob(b"layer")
    assert registry.uploads == 1


async def test_a_renewed_password_is_picked_up(registry, repository):
    layer = await repository.put_blob(b"layer")
    registry.password = "second"
    registry.write_secret("second")
    assert await repository.blob(layer["digest"]) == b"layer"


async def test_a_renewed_password_is_picked_up_where_the_old_one_is_forbidden(registry, repository):
    layer = await repository.put_blob(b"layer")
    registry.password, registry.forbids = "second", True
    registry.write_secret("second")
    with pytest.raises(ApiError, match="403"):
        await repository.blob(layer["digest"])
    assert await repository.blob(layer["digest"]) == b"layer"


async def test_a_wrong_password_is_an_error_and_not_a_loop(registry, repository):
    registry.write_secret("wrong")
    with pytest.raises(ApiError) as refusal:
        await repository.put_blob(b"layer")
    assert (refusal.value.status, registry.stored) == (401, {})
    assert registry.refusals <= 2
