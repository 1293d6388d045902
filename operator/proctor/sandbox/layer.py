"""Packs the server, this interpreter and its C library as an image layer. The Dockerfile runs it."""

import io
import marshal
import re
import subprocess
import sys
import sysconfig
import tarfile
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from proctor.sandbox.wire import HOME

# What the server imports, and what the interpreter imports only when it needs to.
SURVEY = """
import sys; sys.path.append(sys.argv[1])
sys.modules.update(bz2=None, lzma=None)  # shutil would load them, and nothing here is compressed
import proctor.sandbox.server, runpy, linecache, traceback, warnings, encodings.ascii, encodings.latin_1
for module in list(sys.modules.values()): print(getattr(module, "__file__", None) or "")
"""


def files() -> dict[str, bytes]:
    source_root, stdlib = Path(__file__).parents[2], Path(sysconfig.get_path("stdlib"))
    interpreter, library = Path(sys.executable).resolve(), f"lib/{stdlib.name}"
    survey = subprocess.check_output([interpreter, "-IS", "-c", SURVEY, source_root], text=True)
    # The interpreter finds its home by these two names.
    found = {"bin/sandbox": interpreter.read_bytes(), f"{library}/lib-dynload/.keep": b""}
    binaries = [interpreter]
    for path in {Path(line) for line in survey.splitlines() if line} | {stdlib / "os.py"}:
        name = f"{library}/{path.relative_to(source_root if path.is_relative_to(source_root) else stdlib)}"
        if path.suffix == ".py":
            code = compile(path.read_bytes(), name, "exec", optimize=2)
            found[f"{name}c"] = MAGIC_NUMBER + bytes(12) + marshal.dumps(code)
        else:
            found[name] = path.read_bytes()
            binaries.append(path)
    for path in map(Path, re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", *binaries], text=True))):
        found["lib/ld.so" if path.name.startswith("ld-") else f"lib/{path.name}"] = path.read_bytes()
    return found


def write(target: Path) -> None:
    with tarfile.open(target, "w") as archive:
        for name, content in sorted(files().items()):
            member = tarfile.TarInfo(f"{HOME.lstrip('/')}/{name}")
            member.size, member.mode = len(content), 0o700
            archive.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
