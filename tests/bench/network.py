"""The HTTP and TCP echo trials. Each slice starts a fresh server, checks an answer, warms it up and measures."""

import random
import re
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rows import ECHO, HTTP, Row
from servers import ON_CLIENT_CORE, Launcher, Server, running
from trials import BenchError, Trial, output_of

CONNECTIONS = 64
IDLE_CONNECTIONS = 5000
ARRIVAL_RATE = 20_000  # well below the slowest server's limit


def _get(path: str) -> bytes:
    return f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode()


def _fetch(connection: socket.socket, path: str) -> int:
    """Checks the answer to one request, and gives its length."""
    connection.sendall(_get(path))
    head = b""
    with connection.makefile("rb") as reply:
        while line := reply.readline():
            head += line
            if line == b"\r\n":
                break
        length = re.search(rb"content-length: (\d+)", head, re.IGNORECASE)
        body = reply.read(int(length[1])) if length else b""
    right = body == b"Hello, World!" if path == "/plaintext" else body.strip().isdigit()
    if not (head.startswith(b"HTTP/1.1 200") and right):
        raise BenchError(f"wrong answer to {path}: {head + body!r}")
    return len(head + body)


@dataclass(frozen=True)
class Client:
    """Runs bench_load against one server."""

    program: Path
    server: Server
    request: bytes
    reply_bytes: int

    def load(self, seconds: float, rate: int = 0, connections: int = CONNECTIONS) -> list[float]:
        """Gives the replies, the seconds taken, the server's CPU seconds and three percentiles of latency."""
        before = self.server.cpu_seconds()
        arguments = map(str, (self.program, self.server.port, connections, seconds, rate, self.reply_bytes))
        replies, took, *latency = map(float, output_of([*ON_CLIENT_CORE, *arguments], self.request).split())
        return [replies, took, self.server.cpu_seconds() - before, *latency]


def _warm_client(program: Path, server: Server, path: str = "/plaintext") -> Client:
    with server.connect() as connection:
        client = Client(program, server, _get(path), _fetch(connection, path))
    client.load(0.2)
    return client


def _wrk(server: Server, path: str, connections: int, depth: int) -> list[float]:
    """Gives thousands of requests a second, the server's CPU microseconds for each, and the 99th percentile."""
    script = Path(__file__).with_name("wrk.lua")
    url = f"http://127.0.0.1:{server.port}{path}"
    command = [*ON_CLIENT_CORE, "wrk", "-t1", f"-c{connections}", "-d1s", f"-s{script}", url, "--", str(depth)]
    before = server.cpu_seconds()
    report = output_of(command)
    cpu = server.cpu_seconds() - before
    requests, microseconds, p99, errors = map(float, report.splitlines()[-1].split())
    if errors or not requests:
        raise BenchError(f"wrk saw errors:\n{report}")
    return [1e3 * requests / microseconds, 1e6 * cpu / requests, p99]


def _throughput(connections: int, depth: int, program: Path, server: Server) -> list[float]:
    _warm_client(program, server)
    return _wrk(server, "/plaintext", connections, depth)[:2]


def _fanout(program: Path, server: Server) -> list[float]:
    _warm_client(program, server, "/fanout")
    return _wrk(server, "/fanout", CONNECTIONS, 1)


def _idle_bytes(_: Path, server: Server) -> list[float]:
    with ExitStack() as held:

        def resident_after_opening(count: int) -> int:
            for _ in range(count):
                _fetch(held.enter_context(server.connect()), "/plaintext")
            time.sleep(0.2)
            return server.resident_bytes()

        before = resident_after_opening(500)  # pays for whatever is allocated once
        after = resident_after_opening(IDLE_CONNECTIONS)
    return [(after - before) / IDLE_CONNECTIONS]


def _latency(program: Path, server: Server) -> list[float]:
    return _warm_client(program, server).load(0.5, ARRIVAL_RATE)[3:]


def _trickle(program: Path, server: Server) -> list[float]:
    client = _warm_client(program, server)
    time.sleep(0.05)  # closing the warm-up's connections, or opening many more, would outweigh the requests
    _, took, cpu, *_ = client.load(0.5, 1000, connections=4)
    time.sleep(0.1)
    before, rest = server.cpu_seconds(), 0.3
    time.sleep(rest)
    return [1e3 * cpu / took, 1e3 * (server.cpu_seconds() - before) / rest]


def _echo(size: int, program: Path, server: Server) -> list[float]:
    message = random.Random(size).randbytes(size)
    with server.connect() as connection, connection.makefile("rb") as reply:
        connection.sendall(message)
        if reply.read(size) != message:
            raise BenchError("the echo differs from the message")
    client = Client(program, server, message, size)
    client.load(0.1)
    replies, took, cpu, *_ = client.load(0.3)
    return [replies / took / 1e3, 1e6 * cpu / replies]


Measure = Callable[[Path, Server], list[float]]

ON_ALL_CORES = "fanout fanout_cpu fanout_p99"

# For each kind of server: the rows that one measurement fills.
MEASURES: dict[str, dict[str, Measure]] = {
    "plaintext": {
        "http_64 http_64_cpu": partial(_throughput, CONNECTIONS, 1),
        "http_1000 http_1000_cpu": partial(_throughput, 1000, 1),
        "pipelined pipelined_cpu": partial(_throughput, CONNECTIONS, 16),
        "idle_bytes": _idle_bytes,
        "latency_p50 latency_p99 latency_p999": _latency,
        "trickle_cpu rest_cpu": _trickle,
    },
    "fanout": {ON_ALL_CORES: _fanout, "fanout_1 fanout_1_cpu fanout_1_p99": _fanout},
    "echo": {
        "echo_64 echo_64_cpu": partial(_echo, 64),
        "echo_65536 echo_65536_cpu": partial(_echo, 65536),
    },
}


def trials_of(contestant: str, kind: str, launcher: Launcher, load_program: Path) -> list[Trial]:
    """`kind` is a key of MEASURES."""
    rows: dict[str, Row] = {row.name: row for row in HTTP + ECHO}

    def on_fresh_server(names: str, measure: Measure) -> list[float]:
        with running(launcher, one_core=names != ON_ALL_CORES) as server:
            return measure(load_program, server)

    return [
        Trial(contestant, [rows[name] for name in names.split()], partial(on_fresh_server, names, measure))
        for names, measure in MEASURES[kind].items()
    ]
