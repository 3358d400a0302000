"""What a request costs heddle_server, in counts that no noise can move."""

import re
import tempfile
import unittest
from pathlib import Path

from running_server import Server, eventually

ROUNDS = 1000


def ask(server, rounds, depth):
    request = b"GET /plaintext HTTP/1.1\r\nHost: a\r\nAccept: */*\r\nUser-Agent: a test of costs\r\n\r\n"
    with server.connect() as connection:
        for _ in range(rounds):
            connection.sendall(request * depth)
            received = b""
            while received.count(b"HTTP/1.1 200 ") < depth:
                received += connection.recv(65536)


class Cost(unittest.TestCase):
    def test_a_request_or_a_pipelined_batch_takes_one_read_and_one_write(self):
        for depth in (1, 16):
            with self.subTest(depth=depth), tempfile.TemporaryDirectory() as folder:
                summary = Path(folder, "summary")
                with Server("--loops", "1", wrapper=["strace", "-D", "-f", "-c", "-o", str(summary)]) as server:
                    ask(server, ROUNDS, depth)
                eventually(lambda: "total" in summary.read_text(), "strace writes its summary")
                rows = [line.split() for line in summary.read_text().splitlines() if re.match(r" *\d", line)]
                calls = {row[-1]: int(row[3]) for row in rows if row[-1] != "total"}
                self.assertAlmostEqual(calls.pop("recvfrom"), ROUNDS, delta=5)
                self.assertAlmostEqual(calls.pop("sendto"), ROUNDS, delta=5)
                # A loop with one client sleeps between requests. A busy one shares these among many.
                self.assertLess(calls.pop("epoll_wait"), 6 * ROUNDS)
                self.assertLess(sum(calls.values()), ROUNDS, calls)

    def test_a_request_allocates_nothing(self):
        def allocations(rounds):
            # This library comes with glibc, and prints its counts as the process exits.
            with Server("--loops", "1", wrapper=["env", "LD_PRELOAD=libmemusage.so"]) as server:
                ask(server, rounds, 4)
                server.drain()
                server.process.wait()
                return int(re.search(r"malloc\|\S* +(\d+)", server.log())[1])

        self.assertLess(allocations(10 + ROUNDS) - allocations(10), 50)


if __name__ == "__main__":
    unittest.main()
