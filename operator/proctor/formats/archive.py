"""Tar archives: the same bytes for the same folder, and safe to open whoever made them."""

import errno
import hashlib
import io
import os
import stat
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import IO, cast

from proctor.api.errors import ProctorError

# The year 2000, since tools that write ZIP files refuse anything before 1980.
FIXED_TIME = 946_684_800
# With the folders that it is later moved into, a longer path could not be opened.
MAX_DEPTH, NAME_BYTES = 100, 2048

type Entry = tuple[str, Path | bytes]
"""A name in the archive, and where its content is."""
type Shelve = Callable[[Iterable[Entry]], str]
"""Stores an archive of these entries, and returns its digest."""


@dataclass(frozen=True)
class Limits:
    bytes: int
    entries: int

    @property
    def archive_bytes(self) -> int:
        """With room for headers and long names."""
        return self.bytes + (self.entries + 20) * 2048


TASK = Limits(bytes=2 * 2**30, entries=200_000)
DOWNLOAD = Limits(bytes=128 * 2**20, entries=10_000)  # of one transfer out of a task pod


def walk(folder: Path, prefix: str = "") -> Iterator[tuple[str, Path]]:
    """Everything under a folder, in a fixed order. Links are not followed."""
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        yield prefix + child.name, Path(child.path)
        if child.is_dir(follow_symlinks=False):
            yield from walk(Path(child.path), f"{prefix}{child.name}/")


def pack(entries: Iterable[Entry], stream: IO[bytes]) -> None:
    """Owners and times are left out, and a mode says only whether a file can be run."""
    with tarfile.open(fileobj=stream, mode="w|", format=tarfile.GNU_FORMAT, bufsize=2**16) as archive:
        archive.copybufsize = 2**16  # type: ignore[attr-defined]
        for name, source in entries:
            member = tarfile.TarInfo(name)
            member.mtime, member.mode = FIXED_TIME, 0o755
            if isinstance(source, bytes):
                member.size, member.mode = len(source), 0o755 if source.startswith(b"#!") else 0o644
                archive.addfile(member, io.BytesIO(source))
            elif stat.S_ISLNK((found := source.lstat()).st_mode):
                member.type, member.linkname = tarfile.SYMTYPE, os.readlink(source)
                archive.addfile(member)
            elif stat.S_ISDIR(found.st_mode):
                member.type = tarfile.DIRTYPE
                archive.addfile(member)
            elif stat.S_ISREG(found.st_mode):
                member.size, member.mode = found.st_size, 0o755 if found.st_mode & 0o100 else 0o644
                with source.open("rb") as content:
                    archive.addfile(member, content)


def digest(stream: IO[bytes]) -> str:
    stream.seek(0)
    found = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    stream.seek(0)
    return f"sha256:{found}"


def digest_of(entries: Iterable[Entry]) -> str:
    """The digest that `pack` would give these, without the archive."""
    found = hashlib.sha256()
    pack(entries, cast(IO[bytes], SimpleNamespace(write=found.update)))
    return f"sha256:{found.hexdigest()}"


def unpack(stream: IO[bytes], target: Path, limits: Limits | None = None) -> list[str]:
    """Extract all that is safe, and return why each of the rest is not."""
    target.mkdir(parents=True, exist_ok=True)
    refused, links, size, root = [], [], 0, target.resolve()
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=2**16) as archive:
            for count, member in enumerate(archive, start=1):
                size += member.size
                if limits and (size > limits.bytes or count > limits.entries):
                    raise ProctorError(f"It holds more than {limits.bytes // 2**20} MiB or {limits.entries} files.")
                if limits and len(os.fsencode(member.name)) > NAME_BYTES:
                    refused.append(f"{member.name[:200]!r} has a path of more than {NAME_BYTES} bytes")
                elif problem := _extract(archive, member, root):
                    refused.append(f"{member.name[:200]!r} {problem}")
                elif member.issym():
                    links.append(root / member.name)
            # tarfile takes a cut between two members for the end. A whole archive ends in two empty blocks.
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("it ends too soon")
    except (tarfile.TarError, RecursionError) as error:
        raise ProctorError(f"It is not a whole tar archive: {error}.") from error
    finally:
        # A later link can change where an earlier one leads.
        for link in [link for link in links if not Path(os.path.realpath(link)).is_relative_to(root)]:
            link.unlink(missing_ok=True)
            refused.append(f"{link.name!r} leads outside its folder")
    return refused


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path) -> str | None:
    if member.name.count("/") > MAX_DEPTH:
        return f"is more than {MAX_DEPTH} folders deep"
    if not (member.isreg() or member.isdir() or member.issym()):
        return "is not a file, a folder or a symbolic link"
    try:
        member = tarfile.data_filter(member, str(root))
        path = root / member.name
        if "/" in member.name and path.parent.resolve() != path.parent:
            return "is behind a link"
        if path.is_symlink():
            path.unlink()
        elif member.issym() and path.is_dir():
            return "is a link in the place of a folder"
        # It has just been filtered. But where a link cannot be made, tarfile extracts another member instead.
        archive.extract(member, root, filter="data" if member.issym() else "fully_trusted")
    except tarfile.FilterError:
        return "leads outside its folder"
    except (OSError, ValueError, RuntimeError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        return f"cannot be written ({type(error).__name__})"
    return None
