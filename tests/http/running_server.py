"""Starts heddle_server for a test, and looks at it from outside."""

import contextlib
import http.client
import json
import os
import resource
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

PATIENCE = 60.0  # seconds; only a failing test waits this long


def eventually(holds: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError(f"never happened: {what}")
        time.sleep(0.005)


def allow_descriptors(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))


def read_to_end(connection: socket.socket) -> bytes:
    return b"".join(iter(lambda: connection.recv(65536), b""))


class Server:
    """Leaving the `with` block drains it, and fails unless it then exits 0."""

    def __init__(self, *arguments: str, wrapper: Sequence[str] = ()) -> None:
        """`wrapper` is a command that becomes the server, keeping its process id."""
        self._draining = False
        self._log = tempfile.TemporaryFile("a+")
        self.process = subprocess.Popen([*wrapper, os.environ["HEDDLE_SERVER"], "--port", "0", *arguments],
                                        stdout=self._log, stderr=self._log)
        eventually(lambda: "\n" in self._output(), "the server prints a line")
        self.url = self._output().splitlines()[0].removeprefix("listening on ")
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.drain()
            assert self.process.wait(PATIENCE) == 0, self.log()
        finally:
            self.process.kill()
            self.process.wait()
            self._log.close()

    def drain(self) -> None:
        if not self._draining:
            self._draining = True
            self.process.send_signal(signal.SIGTERM)

    def _output(self) -> str:
        self._log.seek(0)
        return self._log.read()

    def log(self) -> str:
        return self._output().partition("\n")[2]

    def connect(self, first_bytes: bytes = b"") -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        connection.sendall(first_bytes)
        return connection

    @contextlib.contextmanager
    def client(self) -> Iterator[http.client.HTTPConnection]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as client:
            yield client

    def get(self, target: str, headers: dict[str, str] | None = None) -> tuple[int, str]:
        with self.client() as client:
            client.request("GET", target, headers=headers or {})
            response = client.getresponse()
            return response.status, response.read().decode()

    def sleepers(self) -> int:
        return int(json.loads(self.get("/stats")[1])["sleepers"])

    def _status(self, name: str) -> int:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def heap_bytes(self) -> int:
        return self._status("RssAnon") * 1024

    def threads(self) -> int:
        return self._status("Threads")

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
