"""What a task's `[metadata]` says of its date, and of the project under test."""

import contextlib
import itertools
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from proctor.api.allow_list import RegistryKind
from proctor.api.errors import ProctorError

# Without case or separators. The first that is present counts, so the earlier moments of a change come first.
DATE_KEYS = ("date", "taskdate", "createdat", "created", "creationdate", "commitdate", "mergedat")
NAME_KEYS = ("repo", "reponame", "repourl", "repository", "repositoryurl", "project", "projects", "projectname")
DAYS = ("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
EITHER_WAY = ("%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y")
KINDS = (*RegistryKind, "*")
NAME = re.compile(r"[\w@][\w.@/:~+*-]{0,199}", re.ASCII)


def date_of(metadata: Mapping[str, Any]) -> datetime | None:
    for key, value in _values(metadata, DATE_KEYS):
        if len(readings := _readings(value)) != 1:
            problem = "can be read in two ways" if readings else "is not a date"
            raise ProctorError(f'metadata.{key} = "{value}" {problem}. Write it as 2026-03-01 or 2026-03-01T12:00:00Z.')
        return readings.pop()
    return None


def named_in_metadata(metadata: Mapping[str, Any]) -> list[str]:
    values = (value if isinstance(value, list) else [value] for _, value in _values(metadata, NAME_KEYS))
    texts = (text for value in values for each in value if isinstance(each, str) for text in each.split(","))
    return sorted({name for text in texts for name in _named(text.strip()) if NAME.fullmatch(name.partition(":")[2])})


def _values(metadata: Mapping[str, Any], keys: Sequence[str]) -> list[tuple[str, Any]]:
    given = [(key, value) for key, value in metadata.items() if value not in (None, "")]
    return [(key, value) for wanted in keys for key, value in given if re.sub(r"[-_ ]", "", key).lower() == wanted]


def _readings(value: Any) -> set[datetime]:
    text = " ".join(str(value).split())
    if re.fullmatch(r"1[0-9]{9}([0-9]{3})?", text):  # Unix time, in seconds or milliseconds
        return {datetime.fromtimestamp(int(text[:10]), UTC)}
    with contextlib.suppress(ValueError, OverflowError):
        return {_in_utc(datetime.fromisoformat(re.sub(r" ?(UTC|GMT|z)$", "Z", text)))}
    found = set[datetime]()
    day = re.sub(r"(?<=[0-9])(st|nd|rd|th)\b|,", "", text)
    for form, clock in itertools.product(DAYS + EITHER_WAY, ("", " %H:%M", " %H:%M:%S")):
        with contextlib.suppress(ValueError):
            found.add(datetime.strptime(day, form + clock).replace(tzinfo=UTC))
    if not found and re.search(
        r" [0-9]{4} .*(GMT|UTC|[+-][0-9]{4})$|[0-9]{4} [+-][0-9]{4}$", text
    ):  # as mail and git write it
        with contextlib.suppress(ValueError, OverflowError):
            found.add(_in_utc(parsedate_to_datetime(text)))
    return found


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _named(text: str) -> list[str]:
    where, _, rest = text.partition(":")
    if kind := next((kind for kind in KINDS if kind.lower() == where.lower()), None):
        return [f"{kind}:{rest}"]
    if text.startswith("@"):
        return [f"npm:{text}"]
    address = re.sub(r"^([\w+]+://)?([^/@]+@)?|[?#].*", "", text)
    parts = re.sub(r":[0-9]+/|:", "/", address).replace("__", "/").strip("/").split("/")
    host = parts.pop(0) if len(parts) > 1 and "." in parts[0] else None
    pages = (
        index for index, part in enumerate(parts) if index > 1 and part in ("-", "tree", "pull", "issues", "commit")
    )
    path = "/".join(parts[: next(pages, None)]).removesuffix(".git")
    return [f"*:{path}", f"*:{path.rpartition('/')[2]}", *([f"Go:{host}/{path}"] if host else [])]
