"""heddle_server with its default limits, under many, slow or greedy clients. The memory figures hold for an optimised
build without sanitizers."""

import contextlib
import resource
import select
import subprocess
import time
import unittest

from running_server import PATIENCE, Server, allow_descriptors, eventually, read_to_end

PLAINTEXT = b"GET /plaintext HTTP/1.1\r\nHost: a\r\n\r\n"


class Load(unittest.TestCase):
    def setUp(self):
        allow_descriptors(16000)
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)
        self.server = self.stack.enter_context(Server("--loops", "2"))

    def connect(self, first_bytes=b""):
        return self.stack.enter_context(self.server.connect(first_bytes))

    def open_idle(self, count):
        for _ in range(count // 100):
            for connection in [self.connect(PLAINTEXT) for _ in range(100)]:
                self.assertTrue(connection.recv(1000).endswith(b"Hello, World!"))

    def test_15000_idle_connections_cost_at_most_1_kib_each_and_no_thread(self):
        self.open_idle(100)
        memory, threads = self.server.heap_bytes(), self.server.threads()
        self.open_idle(15000)
        each = (self.server.heap_bytes() - memory) / 15000
        print(f"an idle connection costs {each:.0f} bytes")
        self.assertLessEqual(each, 1024)
        self.assertEqual(self.server.threads(), threads)

    def test_a_client_that_reads_nothing_of_10_gb_costs_under_1_mb(self):
        self.open_idle(100)
        memory = self.server.heap_bytes()
        select.select([self.connect(b"GET /bytes?n=10000000000 HTTP/1.1\r\nHost: a\r\n\r\n")], [], [], PATIENCE)
        self.assertEqual(self.server.get("/sleep?ms=300")[0], 200)
        self.assertLess(self.server.heap_bytes() - memory, 1_000_000)

    def test_a_client_that_pipelines_without_reading_is_no_longer_read_from(self):
        self.open_idle(100)
        memory = self.server.heap_bytes()
        greedy = self.connect()
        greedy.settimeout(0.5)
        with self.assertRaises(TimeoutError):
            for _ in range(100_000):
                greedy.sendall(PLAINTEXT * 1000)
        self.assertLess(self.server.heap_bytes() - memory, 1_000_000)

    def test_5000_trickled_heads_hold_up_nobody_and_get_408_after_10_s(self):
        memory, started = self.server.heap_bytes(), time.monotonic()
        tricklers = [self.connect(b"GET /plaintext HTTP/1.1\r\nA: ") for _ in range(5000)]
        waits = []
        with self.server.client() as client:
            for trickler in tricklers * 3:
                trickler.send(b"a")
                if trickler.fileno() % 50 == 0:
                    before = time.monotonic()
                    client.request("GET", "/plaintext")
                    self.assertEqual(client.getresponse().read(), b"Hello, World!")
                    waits.append(time.monotonic() - before)
        answered = select.poll()
        for trickler in tricklers:
            answered.register(trickler, select.POLLIN)
        self.assertEqual(answered.poll(0), [], "the others were answered only once tricklers had been dropped")
        each = (self.server.heap_bytes() - memory) / 5000
        print(f"among trickled heads, which cost {each:.0f} bytes each, the slowest answer took {max(waits):.4f} s")
        self.assertLess(each, 8192)
        for trickler in tricklers:
            self.assertTrue(read_to_end(trickler).startswith(b"HTTP/1.1 408 "))
            self.assertGreaterEqual(time.monotonic() - started, 10)

    def test_out_of_descriptors_the_server_rests_and_then_serves_again(self):
        self.open_idle(100)
        limit = self.server.descriptors() + 10
        resource.prlimit(self.server.process.pid, resource.RLIMIT_NOFILE, (limit, limit))
        connections = [self.connect(PLAINTEXT) for _ in range(40)]
        eventually(lambda: "descriptors" in self.server.log(), "the server says what it lacks")
        used = self.server.cpu_seconds()
        time.sleep(1)
        self.assertLess(self.server.cpu_seconds() - used, 0.1)
        for connection in connections:
            self.assertTrue(connection.recv(1000).endswith(b"Hello, World!"))
            connection.close()
        self.assertLess(len(self.server.log().splitlines()), 5)

    def test_under_wrk_fanout_has_no_error_and_every_hop_returns_to_its_loop(self):
        with subprocess.Popen(["wrk", "-t1", "-c1000", "-d2s", "--timeout", "30s", self.server.url + "/fanout"],
                              stdout=subprocess.PIPE, text=True) as wrk:
            while wrk.poll() is None:
                threads = dict(line.split()[:2] for line in self.server.get("/hops")[1].splitlines())
                self.assertEqual({threads[step] for step in threads if step.startswith("after")}, {threads["start"]})
            report = wrk.stdout.read()
        self.assertRegex(report, r" [1-9]\d* requests in")
        self.assertNotRegex(report, "Socket errors|Non-2xx")
        self.assertNotIn("[error]", self.server.log())


if __name__ == "__main__":
    unittest.main()
