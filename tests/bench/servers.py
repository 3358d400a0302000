"""Starts servers on loopback, and reads their CPU time and memory."""

import ctypes
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from trials import BenchError

Launcher = Callable[[int, Path], list[str]]  # from a port and a scratch folder to a command

CORES = sorted(os.sched_getaffinity(0))
ON_SERVER_CORE = ["taskset", "--cpu-list", str(CORES[0])]
ON_CLIENT_CORE = ["taskset", "--cpu-list", str(CORES[-1])]


def with_port(*command: str) -> Launcher:
    return lambda port, _: [*command, "--port", str(port)]


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=10)

    def cpu_seconds(self) -> float:
        """Of all its threads, to the nanosecond; /proc/PID/stat counts only hundredths."""
        clock = ctypes.c_int()
        if ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)) != 0:
            raise BenchError("the server has gone")
        return time.clock_gettime(clock.value)

    def resident_bytes(self) -> int:
        return 1024 * int(re.findall(r"Rss:\s+(\d+)", Path(f"/proc/{self.pid}/smaps_rollup").read_text())[0])


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_listening(server: Server) -> bool:
    try:
        server.connect().close()
    except ConnectionRefusedError:
        return False
    return True


@contextmanager
def running(launcher: Launcher, one_core: bool) -> Iterator[Server]:
    """A server that accepts connections until the block ends."""
    port = _free_port()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        command = (ON_SERVER_CORE if one_core else []) + launcher(port, Path(folder))
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            try:
                server = Server(process.pid, port)
                deadline = time.monotonic() + 10
                while not _is_listening(server):
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise BenchError(f"{' '.join(command)} did not listen: {log.read().decode(errors='replace')}")
                    time.sleep(0.01)
                yield server
            finally:
                process.kill()
