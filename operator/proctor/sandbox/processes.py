"""The duties of process 1: starting, reaping and ending the others."""

import contextlib
import os
import resource
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn


class Processes:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started = threading.Event()
        self._children: dict[int, tuple[subprocess.Popen[bytes], Callable[[], object]]] = {}
        self._spared: set[tuple[int, str]] = set()

    def start(self, command: list[str], on_exit: Callable[[], object], **options: Any) -> subprocess.Popen[bytes]:
        with self._lock:
            child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options)
            self._children[child.pid] = (child, on_exit)
            # When memory runs out, the kernel should end any process but this server.
            with contextlib.suppress(OSError), open(f"/proc/{child.pid}/oom_score_adj", "wb") as score:
                score.write(b"1000")
        self._started.set()
        return child

    def reap(self) -> NoReturn:
        while True:
            self._started.clear()
            try:
                os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
                with self._lock:  # so that a child is on record before it is reaped
                    pid, status = os.waitpid(-1, os.WNOHANG)
                    known = self._children.pop(pid, None)
            except ChildProcessError:
                self._started.wait()
                continue
            if known:
                code = os.waitstatus_to_exitcode(status)
                known[0].returncode = code if code >= 0 else 128 - code
                known[1]()

    def spare(self) -> None:
        """Note what runs now, such as the task's own services."""
        self._spared = {(pid, born) for pid, (_, born) in _living().items()}

    def kill(self) -> None:
        """End all that was not spared and does not descend from what was. Return when it is dead."""
        with self._lock:
            _signal(-1, signal.SIGSTOP)  # or a chain of forks could outrun the search
            try:
                while doomed := self._doomed():
                    for pid in doomed:
                        _signal(pid, signal.SIGKILL)
                    time.sleep(0.005)
            finally:
                _signal(-1, signal.SIGCONT)

    def _doomed(self) -> list[int]:
        living = _living()

        def is_spared(pid: int) -> bool:
            while pid in living and (pid, living[pid][1]) not in self._spared:
                pid = living[pid][0]
            return pid in living

        return [pid for pid in living if not is_spared(pid)]


def allow_many_files() -> None:
    """containerd 2 starts a process with room for 1,024, where earlier ones gave a million."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2**20), hard))


def out_of_memory_kills() -> int:
    for path in ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control"):
        with contextlib.suppress(OSError), open(path) as counters:
            return sum(int(line.split()[1]) for line in counters if line.startswith("oom_kill "))
    return 0


def _living() -> dict[int, tuple[int, str]]:
    """Each other process's parent and time of birth."""
    found = {}
    for name in os.listdir("/proc"):
        if name.isdigit() and name != "1":
            with contextlib.suppress(OSError), open(f"/proc/{name}/stat", errors="replace") as stat:
                fields = stat.read().rpartition(")")[2].split()
                # A process whose first thread has ended looks dead while its others run on.
                if fields and (fields[0] != "Z" or fields[17] != "1"):
                    found[int(name)] = (int(fields[1]), fields[19])
    return found


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)
