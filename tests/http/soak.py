"""Mixed requests, disconnects and timeouts against heddle_server. Every response must be right, and the server's
memory, descriptors and tasks must return to where they were after the warm-up."""

import argparse
import http.client
import os
import random
import re
import socket
import struct
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from running_server import Server, eventually, read_to_end

CLIENTS = 16
# The frame pool and the loops' buffer pools keep a bounded reserve, which a longer run is likelier to fill.
MEMORY_SLACK = 4 << 20


def expect(got: object, wanted: object, what: str) -> None:
    if got != wanted:
        raise AssertionError(f"{what}: got {str(got)[:200]}, wanted {str(wanted)[:200]}")


def fan_out_sum() -> int:
    total = 0
    for fill in range(3):
        digest = 2166136261
        for _ in range(64):
            digest = (digest ^ fill) * 16777619 % 2**32
        total += digest
    return total


class Client:
    """Each public method is one thing that a client does."""

    def __init__(self, server: Server, connection: http.client.HTTPConnection, seed: int) -> None:
        self._server = server
        self._connection = connection
        self._dice = random.Random(seed)

    def _ask(self, target: str, body: bytes | None = None, request_id: str = "soak") -> tuple[int, bytes]:
        self._connection.request("GET" if body is None else "POST", target, body, {"X-Request-Id": request_id})
        response = self._connection.getresponse()
        return response.status, response.read()

    def plaintext(self) -> None:
        expect(self._ask("/plaintext"), (200, b"Hello, World!"), "/plaintext")

    def fan_out(self) -> None:
        expect(self._ask("/fanout"), (200, str(fan_out_sum()).encode()), "/fanout")

    def hops(self) -> None:
        request_id = str(self._dice.getrandbits(60))
        steps = [line.split() for line in self._ask("/hops", request_id=request_id)[1].decode().splitlines()]
        expect([step[2] for step in steps], [request_id] * 7, "the ids of /hops")
        expect({step[1] for step in steps if step[0].startswith("after")}, {steps[0][1]}, "the threads of /hops")

    def echo(self) -> None:
        body = self._dice.randbytes(self._dice.randrange(1 << self._dice.randrange(1, 17)))
        expect(self._ask("/echo", body), (200, body), "/echo")

    def stream(self) -> None:
        size = self._dice.randrange(200_000)
        expect(self._ask(f"/bytes?n={size}"), (200, b"x" * size), "/bytes")

    def wait(self) -> None:
        target = self._dice.choice(["/sleep?ms=5&children=20", "/block?ms=5", "/spin?ms=1"])
        expect(self._ask(target)[0], 200, target)

    def fail(self) -> None:
        expect(self._ask("/fail")[0], 500, "/fail")

    def pipeline(self) -> None:
        heads = [f"GET /bytes?n={n} HTTP/1.1\r\nHost: a\r\n\r\n" for n in (1, 2, 3)]
        with self._server.connect("".join(["GET /sleep?ms=2 HTTP/1.1\r\nHost: a\r\n\r\n", *heads]).encode()) as raw:
            raw.shutdown(socket.SHUT_WR)
            expect(re.findall(rb"\r\n(slept|x+)\r?\n", read_to_end(raw)), [b"slept", b"x", b"xx", b"xxx"], "a pipeline")

    def malformed(self) -> None:
        with self._server.connect(b"GET / HTTP/1.1\r\nHost: a\r\nContent-Length: x\r\n\r\n") as raw:
            expect(read_to_end(raw)[:12], b"HTTP/1.1 400", "a malformed request")

    def give_up(self) -> None:
        """Times out on the client's side, and then closes or resets."""
        target = self._dice.choice(["/sleep?ms=600000&children=20", "/events", "/bytes?n=1000000000", "/spin?ms=50"])
        with self._server.connect(f"GET {target} HTTP/1.1\r\nHost: a\r\n\r\n".encode()) as raw:
            time.sleep(self._dice.random() / 200)
            raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", self._dice.randrange(2), 0))

    def half_upload(self) -> None:
        self._server.connect(b"POST /echo HTTP/1.1\r\nHost: a\r\nContent-Length: 1000\r\n\r\nhalf").close()


def mixed_load(server: Server, seed: int, ends: float, pause: float) -> Counter[str]:
    done: Counter[str] = Counter()
    with server.client() as connection:
        client = Client(server, connection, seed)
        actions: list[Callable[[], None]] = [getattr(client, name) for name in vars(Client) if name[0] != "_"]
        dice = random.Random(seed)
        while time.monotonic() < ends:
            action = dice.choice(actions)
            action()
            done[action.__name__] += 1
            time.sleep(pause)
    return done


def stalled_heads(server: Server, ends: float) -> Counter[str]:
    """Times out on the server's side, which takes ten seconds."""
    done: Counter[str] = Counter()
    while time.monotonic() + 11 < ends:
        with server.connect(b"GET /plaintext HT") as raw:
            expect(read_to_end(raw)[:12], b"HTTP/1.1 408", "a stalled head")
        done["stalled_head"] += 1
    return done


def load(server: Server, seconds: float, first_seed: int, pause: float) -> Counter[str]:
    ends = time.monotonic() + seconds
    with ThreadPoolExecutor(CLIENTS + 1) as threads:
        runs = [threads.submit(mixed_load, server, first_seed + index, ends, pause) for index in range(CLIENTS)]
        return sum((run.result() for run in [*runs, threads.submit(stalled_heads, server, ends)]), Counter())


def jobs(server: Server) -> int:
    return sum(map(int, re.findall(r"(?m)^heddle_jobs\{.*\} (\d+)$", server.get("/debug/metrics")[1])))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", help="the heddle_server program")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--pause", type=float, default=0.01, help="seconds between one client's actions")
    given = parser.parse_args()
    os.environ["HEDDLE_SERVER"] = given.server

    with Server("--loops", "2", "--inspect") as server:
        load(server, min(given.seconds / 2, 20), CLIENTS, given.pause)
        time.sleep(1)
        memory, descriptors, tasks = server.heap_bytes(), server.descriptors(), jobs(server)
        expect(tasks > 0, True, "the server counts its jobs")

        done = load(server, given.seconds, 0, given.pause)
        eventually(lambda: server.sleepers() == 0 and jobs(server) <= tasks, "the tasks return to their baseline")
        eventually(lambda: server.descriptors() <= descriptors, "the descriptors return to their baseline")
        grown = server.heap_bytes() - memory
        print(f"{done.total()} actions in {given.seconds:.0f} s: {dict(done)}")
        print(f"back to {tasks} jobs and {descriptors} descriptors; "
              f"memory {memory >> 10} KiB, then {grown >> 10:+} KiB")
        expect(grown < MEMORY_SLACK, True, "memory returns to its baseline")
        unexpected = [line for line in server.log().splitlines() if "[error]" in line and "on purpose" not in line]
        expect(unexpected, [], "errors in the log")
    return 0


if __name__ == "__main__":
    sys.exit(main())
