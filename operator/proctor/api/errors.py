"""The error that users see."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ProctorError(Exception):
    """Its text names the cause and, where there is one, the next step."""


def by_field(error: "ValidationError") -> str:
    return "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
