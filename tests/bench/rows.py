"""The rows of the benchmarks, with heddle's targets."""

from dataclasses import dataclass
from functools import partial

HEDDLE = "heddle"
NO_PARSER = ("epoll", "asio")  # on /plaintext these show what the kernel allows, and are nobody's peers


@dataclass(frozen=True)
class Row:
    """`must` and `aim` are speed-ups over the best peer, or over `against`; if `absolute`, they are ceilings."""

    name: str
    unit: str
    title: str
    must: float | None = None
    aim: float | None = None
    absolute: bool = False
    against: str | None = None
    shown_only: tuple[str, ...] = ()

    def is_peer(self, contestant: str) -> bool:
        return contestant not in (HEDDLE, *self.shown_only) and self.against in (None, contestant)

    @property
    def higher_is_better(self) -> bool:
        return self.unit.endswith("k/s")

    def speedup(self, value: float, over: float) -> float | None:
        """How many times better `value` is than `over`, unless that divides by nothing."""
        top, bottom = (value, over) if self.higher_is_better else (over, value)
        return top / bottom if bottom > 0 else None


SCHEDULER = [
    Row("await", "ns", "await a task that returns at once", 0.8, 1),
    Row("launch_million", "ns", "launch and join a million", 0.5, 1),
    Row("launch_batches", "ns", "launch and join in batches of 100", 0.8, 1.5),
    Row("yield", "ns", "yield", 1, 2),
    Row("channel_1", "ns", "channel, capacity 1, one thread", 1, 3),
    Row("channel_1024", "ns", "channel, capacity 1024, one thread", 1, 3),
    Row("channel_threads", "ns", "channel between two threads", 1, 2),
    Row("hop", "ns", "loop to pool and back, one at a time", 4, 10),
    Row("hop_1000", "ns", "loop to pool and back, 1,000 in flight", 1, 3),
    Row("fib", "ms", "fork-join fib(35)", 0.6, 1.2),
    Row("skynet", "ms", "skynet, ten million leaves", 0.8, 1.5),
    Row("timeout", "ns", "a timeout that does not fire", 4, 10),
    Row("parked_bytes", "B", "memory per parked task", 1.5, 2.5),
    Row("cancel_million", "ms", "cancel a million parked tasks", 4, 10),
]

_plaintext = partial(Row, shown_only=NO_PARSER)

HTTP = [
    _plaintext("http_64", "k/s", "requests, 64 connections", 0.93, 1.05),
    _plaintext("http_64_cpu", "us", "server CPU per request, 64 connections"),
    _plaintext("http_1000", "k/s", "requests, 1,000 connections", 0.93, 1.05),
    _plaintext("http_1000_cpu", "us", "server CPU per request, 1,000 connections"),
    _plaintext("pipelined", "k/s", "requests, pipelined by 16", 0.8, 1.25),
    _plaintext("pipelined_cpu", "us", "server CPU per request, pipelined by 16"),
    _plaintext("idle_bytes", "B", "memory per idle connection", 1024, 512, absolute=True),
    Row("fanout", "k/s", "/fanout requests, 64 connections"),
    Row("fanout_cpu", "us", "/fanout server CPU per request", 1 / 0.75, 2),
    Row("fanout_p99", "us", "/fanout 99th percentile", 1),
    Row("fanout_1", "k/s", "/fanout requests, on one core"),
    Row("fanout_1_cpu", "us", "/fanout server CPU per request, on one core", 1 / 0.75, 2),
    Row("fanout_1_p99", "us", "/fanout 99th percentile, on one core", 1),
    _plaintext("latency_p50", "us", "median at 20,000 requests a second"),
    _plaintext("latency_p99", "us", "99th percentile at 20,000 requests a second"),
    _plaintext("latency_p999", "us", "99.9th percentile at 20,000 requests a second"),
    _plaintext("trickle_cpu", "ms/s", "CPU at 1,000 requests a second", 1, against="go"),
    _plaintext("rest_cpu", "ms/s", "CPU at rest"),
]

ECHO = [
    Row("echo_64", "k/s", "round trips of 64 B, 64 connections", 1),
    Row("echo_64_cpu", "us", "server CPU per round trip of 64 B"),
    Row("echo_65536", "k/s", "round trips of 64 KiB, 64 connections", 1),
    Row("echo_65536_cpu", "us", "server CPU per round trip of 64 KiB"),
]
