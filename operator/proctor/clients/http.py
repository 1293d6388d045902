"""What the HTTP clients share: errors with the server's own words, and patience."""

import contextlib
import json
import logging
from pathlib import Path

import aiohttp
import tenacity
from cachetools.func import ttl_cache

from proctor.api.errors import ProctorError

# Longer than any watch or long poll stays silent.
TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10, sock_read=90)


@ttl_cache(ttl=60)
def bearer(token: Path) -> str:
    """The kubelet renews the file at least two minutes before its token runs out."""
    return f"Bearer {token.read_text()}"


class ApiError(ProctorError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


async def check(response: aiohttp.ClientResponse) -> None:
    if response.ok:
        return
    text = await response.text(errors="replace")
    with contextlib.suppress(ValueError, LookupError, TypeError):  # a proxy's error page is no JSON
        text = json.loads(text)["message"] + ""
    raise ApiError(response.status, text.strip() or f"{response.status} {response.reason}")


def is_passing(error: BaseException) -> bool:
    """Whether the same request may work later."""
    if isinstance(error, ApiError):
        return error.status == 429 or error.status >= 500
    return isinstance(error, aiohttp.ClientError | TimeoutError)


# Any part may be away for a while, and nothing is decided by its absence.
patiently = tenacity.retry(
    retry=tenacity.retry_if_exception(is_passing),
    wait=tenacity.wait_random_exponential(multiplier=0.1, max=3),
    before_sleep=tenacity.before_sleep_log(logging.getLogger(__name__), logging.WARNING),
)
