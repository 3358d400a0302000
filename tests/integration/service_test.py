"""The sample service on real servers, which are killed under it and brought back."""
import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "samples" / "service"))
import with_servers  # noqa: E402

PROGRAMS = Path(sys.argv.pop(1))


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        if time.monotonic() > deadline:
            raise AssertionError("it never happened")
        time.sleep(0.01)


class Service(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cleanup = contextlib.ExitStack()
        cls.addClassCleanup(cleanup.close)
        cls.servers = cleanup.enter_context(with_servers.running())
        cls.environment = with_servers.environment_for(cls.servers)

    def start(self, program="heddle_service", deadline_ms=100_000, loops=1):
        environment = {**self.environment, "DEADLINE_MS": str(deadline_ms), "LOOPS": str(loops)}
        self.service = subprocess.Popen(["setpriv", "--pdeathsig", "KILL", PROGRAMS / program, "0"], env=environment,
                                        stdout=subprocess.PIPE, text=True)
        self.addCleanup(self.stop, self.service)
        self.port = int(self.service.stdout.readline().rsplit(":", 1)[1])

    def stop(self, service):
        with service:
            service.send_signal(signal.SIGINT)
            self.assertEqual(service.wait(60), 0)

    def ask(self, path="/quotes/1"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request("GET", path)
        return connection

    def answer(self, connection):
        with contextlib.closing(connection):
            response = connection.getresponse()
            body = response.read().decode()
            return response.status, json.loads(body) if body.startswith("{") else body

    def get(self, path="/quotes/1"):
        return self.answer(self.ask(path))

    def psql(self, *arguments):
        return [with_servers.Postgres.program("psql"), "-XAtq", self.environment["DATABASE_URL"], *arguments]

    def lock_waiters(self):
        return int(subprocess.check_output(self.psql("-c", "SELECT count(*) FROM pg_locks WHERE NOT granted")))

    @contextlib.contextmanager
    def products_locked(self):
        with subprocess.Popen(self.psql(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              text=True) as session:
            print("BEGIN; LOCK products; SELECT 'locked';", file=session.stdin, flush=True)
            self.assertEqual(session.stdout.readline(), "locked\n")
            yield

    def redis(self, command):
        with socket.create_connection(("127.0.0.1", self.servers["redis"].port)) as connection:
            connection.sendall(command + b"\r\n")
            return connection.recv(65536)

    def sockets(self):
        found = 0
        for entry in Path(f"/proc/{self.service.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                found += os.readlink(entry).startswith("socket:")
        return found

    @contextlib.contextmanager
    def nothing_leaked(self):
        """Afterwards the service answers again, with no more jobs, leases or sockets than it had."""
        self.assertEqual(self.get()[0], 200)
        health, sockets = self.get("/health"), self.sockets()
        yield
        self.assertEqual(self.get()[0], 200)
        until(lambda: self.get("/health")[1]["jobs"] <= health[1]["jobs"] and self.sockets() <= sockets)
        self.assertEqual(self.get("/health")[1]["database_connections_in_use"], 0)

    def test_a_quote_draws_on_all_three_backends(self):
        self.start()
        number = self.get()[1]["quote"]
        self.assertEqual(self.get("/quotes/2?currency=USD&months=4"), (200, {
            "product": "Boat shuttle", "currency": "USD", "cents": [949, 949, 949, 948], "quote": number + 1}))
        self.assertEqual(self.get("/quotes/9"), (404, {"error": "there is no such product"}))
        for path in "/quotes/1%20OR%201=1", "/quotes/1?currency=XYZ", "/quotes/1?months=0":
            self.assertEqual(self.get(path)[0], 400, path)

    def test_several_loops_share_the_backends(self):
        self.start(loops=3)
        answers = [self.answer(waiting) for waiting in [self.ask() for _ in range(30)]]
        self.assertEqual({status for status, _ in answers}, {200})
        self.assertEqual(len({body["quote"] for _, body in answers}), 30)

    def test_redis_dies_in_mid_request_and_returns(self):
        self.start()
        with self.nothing_leaked():
            for _ in range(3):
                self.redis(b"CLIENT PAUSE 1000000 WRITE")
                waiting = self.ask()
                until(lambda: b"blocked_clients:1" in self.redis(b"INFO clients"))
                self.servers["redis"].kill()
                self.assertEqual(self.answer(waiting), (503, {"error": "Redis is unavailable"}))
                self.assertEqual(self.get(), (503, {"error": "Redis is unavailable"}))
                self.servers["redis"].start()

    def test_postgres_dies_in_mid_request_and_returns(self):
        self.start()
        with self.nothing_leaked():
            with self.products_locked():
                waiting = [self.ask() for _ in range(3)]
                until(lambda: self.lock_waiters() == 3)
                self.servers["postgres"].kill()
            for request in *waiting, self.ask():
                self.assertEqual(self.answer(request), (503, {"error": "PostgreSQL is unavailable"}))
            self.servers["postgres"].start()

    def test_the_other_service_dies_and_returns(self):
        self.start()
        with self.nothing_leaked():
            self.servers["rates"].kill()
            self.assertEqual(self.get(), (503, {"error": "the exchange-rate service is unavailable"}))
            self.servers["rates"].start()

    def test_the_deadline_cancels_the_query(self):
        self.start(deadline_ms=200)
        with self.products_locked():
            self.assertEqual(self.get()[0], 504)
            until(lambda: self.lock_waiters() == 0)

    def test_the_small_samples_run(self):
        for program, expected in [("heddle_redis", r"heard: visit \d+\n"),
                                  ("heddle_postgres", "the slow deposit was cancelled\nbalance: 500\n"),
                                  ("heddle_libuv", r"uv-main: a directory\ncomputed on heddle-cpu-.*\nback on uv-main"),
                                  ("heddle_glib", r"glib-main\ncomputed on heddle-cpu-.*\nback on glib-main")]:
            self.assertRegex(subprocess.check_output([PROGRAMS / program], env=self.environment, text=True), expected)
        self.start("heddle_libevent")
        self.assertRegex(self.get("/")[1], r"computed on heddle-cpu-\d+, answered on evhttp-main")

    def test_libevent_answers_the_requests_that_shutdown_cancels(self):
        self.start("heddle_libevent")
        waiting = self.ask("/slow")
        # The first request came before this one, so it has been read by the time that this is answered.
        self.assertEqual(self.get("/")[0], 200)
        self.service.send_signal(signal.SIGINT)
        self.assertEqual(self.answer(waiting)[0], 503)
        self.assertEqual(self.service.wait(60), 0)


if __name__ == "__main__":
    unittest.main()
