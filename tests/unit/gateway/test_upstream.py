"""What goes to a registry, how often, and what follows when it fails."""

import asyncio
import math
from pathlib import Path

import pytest

from proctor.gateway.errors import OutageError
from proctor.gateway.registries import upstream
from proctor.gateway.registries.cache import BLOCK_BYTES, Cache, Flights
from tests.registries import OLD, composer_package
from tests.unit.gateway.loopback import Gateway

WHEEL = f"/pypi/files/widget-{OLD}-py3-none-any.whl"
FILES = [
    *(WHEEL, f"/npm/widget/-/widget-{OLD}.tgz", f"/go/code.test/acme/widget/@v/v{OLD}.zip"),
    *(f"/crates/files/widget/{OLD}/download", f"/maven/test/acme/widget/{OLD}/widget-{OLD}.jar"),
    *(f"/debian/pool/main/w/widget/widget_{OLD}_all.deb", composer_package("", "widget", OLD)["dist"]["url"]),
]


async def test_nothing_of_the_pods_goes_upstream(gateway: Gateway) -> None:
    headers = dict.fromkeys(("Accept", "User-Agent", "Cookie", "Authorization", "Range", "X-Note"), "carried")
    for path in FILES:
        query = "" if "forge" in path else "?carried"
        assert (await gateway.get(path + query, headers=headers, data="carried"))[0] == 200
    assert "carried" not in repr(gateway.registries.requests)


async def test_only_reads_of_plain_paths_pass(gateway: Gateway) -> None:
    for method in ("PUT", "POST", "DELETE"):
        assert (await gateway.get("/npm/widget", method, data="{}"))[0] == 405
    for path in (
        "/debian/dists/%2e%2e/%2e%2e/npm/widget",
        "/npm/..%2fgo",
        "/npm/a%3Fb",
        "/npm/-/v1/search",
        "/rules.json",
    ):
        assert await gateway.status(path) in (400, 403, 404)
    assert not gateway.registries.requests
    assert await gateway.get(WHEEL, "HEAD") == (200, b"")


async def test_fifty_requests_cause_one_download(gateway: Gateway) -> None:
    answers = await asyncio.gather(*(gateway.get(WHEEL) for _ in range(50)))
    assert set(answers) == {(200, gateway.registries.pages[WHEEL])}
    assert [seen.path for seen in gateway.registries.requests] == ["/pypi/simple/widget/", WHEEL]


async def test_shared_work_outlives_the_one_who_began_it() -> None:
    flights, go_on = Flights[bool](), asyncio.Event()
    first, second = (asyncio.create_task(flights.join("key", go_on.wait)) for _ in range(2))
    await asyncio.sleep(0.01)
    first.cancel()
    await asyncio.sleep(0.01)
    go_on.set()
    assert await second


@pytest.mark.parametrize("path", [WHEEL, FILES[1], FILES[3]])
async def test_a_file_with_the_wrong_hash_is_neither_served_nor_kept(gateway: Gateway, path: str) -> None:
    right = gateway.registries.pages[path]
    gateway.registries.put(path, "wrong")
    assert await gateway.status(path) == 502
    gateway.registries.put(path, right)
    assert await gateway.get(path) == (200, right)
    assert not gateway.runner.reported("outage")


async def test_sizes_and_redirects_are_bounded(gateway: Gateway, monkeypatch: pytest.MonkeyPatch) -> None:
    gateway.registries.redirects["/npm/loop"] = "/npm/loop"
    assert await gateway.status("/npm/loop") == 502
    monkeypatch.setattr(upstream, "LISTING_BYTES", 10_000)
    gateway.registries.put("/npm/large", " " * 20_000)  # far smaller as it is sent
    assert b"limit" in (await gateway.get("/npm/large"))[1]


def test_the_cache_drops_what_was_used_least_recently_even_after_a_restart(tmp_path: Path) -> None:
    def put(key: str, size: int = 100) -> None:
        with cache.writing(key) as write:
            write(b"x" * size)

    def has(key: str) -> bool:
        if file := cache.open(key, math.inf):
            file.close()
        return bool(file)

    cache = Cache(tmp_path, bound := 3 * (BLOCK_BYTES + 100))
    for key in "abc":
        put(key)
    assert all(map(has, "bca"))
    (tmp_path / "left.part").touch()
    cache = Cache(tmp_path, bound)
    put("d")
    assert [has(key) for key in "abcd"] == [True, False, True, True]
    with pytest.raises(OutageError):
        put("e", bound)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("status", [429, 503])
async def test_a_registry_that_fails_its_probe_is_down(gateway: Gateway, status: int) -> None:
    gateway.registries.failing["/"] = status
    assert {await gateway.status(path) for path in FILES} == {502}
    assert len(gateway.runner.reported("outage")) == len(FILES)


async def test_no_name_makes_an_outage(gateway: Gateway) -> None:
    gateway.registries.failing["/npm/cursed"] = 500
    gateway.registries.put("/npm/garbled", "<html>")
    assert [await gateway.status(f"/npm/{name}") for name in ("cursed", "garbled", "absent")] == [502, 502, 404]
    assert gateway.registries.count("cursed") == upstream.TRIES
    assert not gateway.runner.reported("outage")


async def test_a_stale_listing_outlasts_an_outage(gateway: Gateway, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(upstream, "LISTING_SECONDS", -1)
    before = await gateway.get(WHEEL)
    gateway.registries.failing["/"] = 503
    assert await gateway.get(WHEEL) == before
    assert gateway.registries.count("/simple/widget") > upstream.TRIES
    assert not gateway.runner.reported("outage")
