"""Answers the runner, one thread per connection."""

import _sha2  # type: ignore[import-not-found]  # hashlib would bring OpenSSL with it
import contextlib
import errno
import io
import json
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Buffer
from typing import Any

from proctor.sandbox import files, wire
from proctor.sandbox.commands import DRAIN, Command
from proctor.sandbox.processes import Processes, allow_many_files, out_of_memory_kills

type Message = dict[str, Any]


class Channel(io.RawIOBase):
    """One connection. As a file, it is the data of the request or answer under way."""

    def __init__(self, peer: socket.socket) -> None:
        # A short answer leaves in one packet.
        self._reader, self.writer = peer.makefile("rb"), peer.makefile("wb", 2**16)
        self._left, self._ended = 0, False

    def request(self) -> Message:
        self._left, self._ended = 0, False
        request: Message = json.loads(self._reader.read(self._next_length()))
        return request

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        if not self._left and not self._ended:
            self._left = self._next_length()
            self._ended = not self._left
        count = self._reader.readinto(memoryview(buffer)[: self._left])
        if self._left and not count:
            raise ConnectionError("closed")
        self._left -= count
        return count

    def write(self, data: Buffer) -> int:
        self.writer.write(wire.frame(wire.DATA, payload := bytes(data)))
        return len(payload)

    def _next_length(self) -> int:
        header = self._reader.read(wire.HEADER.size)
        if len(header) < wire.HEADER.size or (length := wire.HEADER.unpack(header)[1]) > wire.FRAME_BYTES:
            raise ConnectionError("closed")
        return int(length)


class Server:
    def __init__(self, token_hash: str) -> None:
        self._token_hash = token_hash
        self.processes = Processes()
        self._commands: dict[str, Command | None] = {}

    def accept(self, listener: socket.socket) -> None:
        while True:
            try:
                threading.Thread(target=self._converse, args=(listener.accept()[0],), daemon=True).start()
            except (OSError, RuntimeError):  # the pod is out of processes or files, for now
                time.sleep(0.1)

    def _converse(self, peer: socket.socket) -> None:
        with peer, contextlib.suppress(OSError, ValueError, KeyError):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            channel = Channel(peer)
            if _sha2.sha256(channel.request()["token"].encode()).hexdigest() != self._token_hash:
                return
            while True:
                request = channel.request()
                try:
                    answer = getattr(self, f"_on_{request['op']}")(request, channel)
                except ConnectionError:
                    raise
                except Exception as error:
                    answer = {"error": str(error), "missing": isinstance(error, FileNotFoundError)}
                channel.writer.write(wire.message(answer))
                channel.writer.flush()

    def _on_run(self, request: Message, channel: Channel) -> Message:
        # The ids stay, so that a request that arrives late is never run again.
        self._commands.update(dict.fromkeys(request["received"]))
        fresh = Command()
        command = self._commands.setdefault(request["id"], fresh)
        if command is None:
            raise ConnectionError("stale")
        if command is fresh:
            command.run(self.processes, request)
        command.done.wait()
        for output in command.outputs:
            channel.writer.writelines(output.frames())
        return {"code": command.code, "timedOut": command.timed_out, "cut": any(out.cut for out in command.outputs)}

    def _on_upload(self, request: Message, channel: Channel) -> Message:
        try:
            files.unpack(channel, request["path"])  # type: ignore[arg-type]
        finally:
            while channel.read(2**16):
                pass
        return {}

    def _on_download(self, request: Message, channel: Channel) -> Message:
        return {"leftOut": files.pack(channel, request)}  # type: ignore[arg-type]

    def _on_prepare(self, request: Message, _: Channel) -> Message:
        for folder in request["shared"]:
            os.makedirs(folder, exist_ok=True)
            os.chmod(folder, 0o777)
        if request["workdir"]:
            os.makedirs(request["workdir"], exist_ok=True)
        return self._on_write(request, _)

    def _on_write(self, request: Message, _: Channel) -> Message:
        for path, content in request["files"].items():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(bytes.fromhex(content))
        return {}

    def _on_peek(self, request: Message, _: Channel) -> Message:
        """The end of what a command has written so far."""
        command = self._commands.get(request["id"])
        return {"text": command.outputs[0].end().decode(errors="replace") if command else ""}

    def _on_relay(self, request: Message, channel: Channel) -> Message:
        """Carries a note and its data to a program in this pod, and that program's note and data back."""
        with socket.socket(socket.AF_UNIX) as peer, peer.makefile("rb") as answer:
            try:
                peer.connect(wire.RELAY)
                peer.sendall(json.dumps(request["note"]).encode() + b"\n")
                while data := channel.read(2**16):
                    peer.sendall(data)
                peer.shutdown(socket.SHUT_WR)
                note = json.loads(answer.readline(wire.FRAME_BYTES // 2))
            except (OSError, ValueError):
                channel.readall()
                return {"note": None}
            while data := answer.read(2**18):
                channel.write(data)
        return {"note": note}

    def _on_probe(self, request: Message, _: Channel) -> Message:
        """Whether a connection can be made. Several are tried, so that one lost packet proves nothing."""
        family = socket.AF_INET6 if ":" in request["host"] else socket.AF_INET
        with contextlib.ExitStack() as stack:
            probes = [stack.enter_context(socket.socket(family)) for _ in range(3)]
            for probe in probes:
                probe.setblocking(False)
            waiting = [probe for probe in probes if probe.connect_ex((request["host"], request["port"])) in STARTED]
            deadline = time.monotonic() + request["seconds"]
            while waiting and (ended := select.select([], waiting, [], max(deadline - time.monotonic(), 0))[1]):
                if any(probe.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0 for probe in ended):
                    return {"reached": True}
                waiting = [probe for probe in waiting if probe not in ended]
        return {"reached": False}

    def _on_spare(self, *_: object) -> Message:
        self.processes.spare()
        return {}

    def _on_kill(self, *_: object) -> Message:
        self.processes.kill()
        return {}

    def _on_health(self, *_: object) -> Message:
        return {"outOfMemoryKills": out_of_memory_kills()}

    def _on_quit(self, *_: object) -> Message:
        os._exit(0)


STARTED = (0, errno.EINPROGRESS)


def main() -> None:
    if os.getpid() != 1:
        sys.exit("The command server signals every process that it can see, so it runs only as process 1.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    allow_many_files()
    server = Server(sys.argv[1])
    both = socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both else socket.AF_INET
    listener = socket.create_server(("", wire.PORT), family=family, dualstack_ipv6=both)
    threading.Thread(target=server.accept, args=(listener,), daemon=True).start()
    threading.Thread(target=DRAIN.run, daemon=True).start()
    server.processes.reap()


if __name__ == "__main__":
    main()
