"""heddle_server's routes, through real clients."""

import concurrent.futures
import os
import socket
import ssl
import subprocess
import tempfile
import unittest
from pathlib import Path

from running_server import PATIENCE, Server, eventually, read_to_end


def curl(*arguments, data=None):
    return subprocess.run(["curl", "-q", "--silent", "--show-error", "--noproxy", "*", *arguments], input=data,
                          capture_output=True, timeout=PATIENCE, check=True).stdout


class Routes(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.server = Server("--loops", "2")
        cls.addClassCleanup(cls.server.__exit__)

    def hops(self, request_id):
        status, body = self.server.get("/hops", {"X-Request-Id": request_id})
        self.assertEqual(status, 200)
        rows = [line.split() for line in body.splitlines()]
        self.assertEqual({row[2] for row in rows}, {request_id})
        return {step: thread for step, thread, _ in rows}

    def test_every_hop_comes_back_to_the_loop_that_took_the_connection(self):
        with concurrent.futures.ThreadPoolExecutor(8) as clients:
            answers = list(clients.map(self.hops, (f"r-{i}" for i in range(40))))
        for threads in answers:
            self.assertEqual(list(threads), ["start", "after_timer", "cpu", "after_cpu", "blocking", "after_blocking",
                                             "after_callback"])
            self.assertRegex(threads.pop("cpu"), r"^heddle-cpu-\d+$")
            self.assertRegex(threads.pop("blocking"), r"^heddle-block-\d+$")
            self.assertEqual(len(set(threads.values())), 1)
        self.assertEqual(len({threads["start"] for threads in answers}), 2)

    def test_a_failure_cancels_its_sibling_and_is_logged_but_not_sent(self):
        self.assertEqual(self.server.get("/fail", {"X-Request-Id": "doomed"}), (500, "Internal Server Error"))
        self.assertEqual(self.server.sleepers(), 0)
        lines = [line for line in self.server.log().splitlines() if "doomed" in line]
        self.assertEqual(len(lines), 1)
        self.assertIn("this child fails on purpose", lines[0])

    def test_a_client_that_leaves_cancels_its_request(self):
        with self.server.connect(b"GET /sleep?ms=600000&children=3 HTTP/1.1\r\nHost: a\r\n\r\n"):
            eventually(lambda: self.server.sleepers() == 3, "the children start")
        eventually(lambda: self.server.sleepers() == 0, "the children are cancelled")

    def test_the_other_routes(self):
        for target in ("/sleep?ms=1&children=100", "/spin?ms=1", "/block?ms=1", "/stall?ms=1"):
            self.assertEqual(self.server.get(target)[0], 200, target)
        self.assertRegex(self.server.get("/fanout")[1], r"^\d+$")
        for target in ("/sleep", "/sleep?ms=soon", "/sleep?ms=-1", "/sleep?ms=1&children=4000000000", "/bytes?n=-1"):
            self.assertEqual(self.server.get(target)[0], 400, target)
        self.assertEqual(self.server.get("/debug/")[0], 404)

    def test_python_reuses_one_connection_for_every_kind_of_request(self):
        with self.server.client() as client:
            def ask(method, target, body=None):
                client.request(method, target, body)
                response = client.getresponse()
                self.assertFalse(response.will_close)
                return response, response.read()

            response, body = ask("HEAD", "/plaintext")
            self.assertEqual((response.getheader("Content-Length"), body), ("13", b""))
            self.assertEqual(ask("POST", "/echo", iter([b"in ", b"chunks"]))[1], b"in chunks")
            response, body = ask("POST", "/plaintext", b"unread")
            self.assertEqual((response.status, response.getheader("Allow")), (405, "GET, HEAD, OPTIONS"))
            self.assertEqual(len(ask("GET", "/bytes?n=1000001")[1]), 1000001)
            self.assertEqual(ask("GET", self.server.url + "/plaintext")[1], b"Hello, World!")

    def test_curl(self):
        url, payload = self.server.url, os.urandom(3_000_000)
        self.assertEqual(curl("--data-binary", "@-", url + "/echo", data=payload), payload)
        self.assertEqual(curl("-X", "POST", "--upload-file", "-", url + "/echo", data=payload), payload)
        self.assertEqual(len(curl("--http1.0", url + "/bytes?n=100000")), 100000)
        self.assertEqual(curl("--http2", url + "/plaintext"), b"Hello, World!")
        self.assertEqual(curl("--write-out", "%{num_connects}", url + "/plaintext", url + "/plaintext"),
                         b"Hello, World!1Hello, World!0")

    def test_node(self):
        subprocess.run(["node", Path(__file__).with_name("node_client.mjs"), self.server.url], timeout=PATIENCE,
                       check=True)

    def test_a_body_over_16_mib_is_refused_before_it_is_sent(self):
        head = b"POST /echo HTTP/1.1\r\nHost: a\r\nConnection: close\r\nContent-Length: %d\r\n\r\n"
        with self.server.connect(head % (16 * 2**20 + 1)) as connection:
            self.assertTrue(read_to_end(connection).startswith(b"HTTP/1.1 413 "))
        with self.server.connect(head % (16 * 2**20) + bytes(16 * 2**20)) as connection:
            self.assertEqual(len(read_to_end(connection).partition(b"\r\n\r\n")[2]), 16 * 2**20)


@unittest.skipUnless(os.environ.get("HEDDLE_WITH_TLS") == "1", "built without TLS")
class Https(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.certificate, cls.key = f"{folder.name}/cert.pem", f"{folder.name}/key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cls.certificate,
                        "-keyout", cls.key], capture_output=True, check=True)
        cls.server = Server("--cert", cls.certificate, "--key", cls.key)
        cls.addClassCleanup(cls.server.__exit__)

    def connect(self, request):
        context = ssl.create_default_context(cafile=self.certificate)
        connection = context.wrap_socket(self.server.connect(), server_hostname="127.0.0.1", suppress_ragged_eofs=False)
        connection.sendall(request)
        return connection

    def sleepers(self):
        return curl("--cacert", self.certificate, self.server.url + "/stats")

    def test_curl_verifies_the_server_and_gets_its_body_back(self):
        self.assertTrue(self.server.url.startswith("https://127.0.0.1:"))
        payload = os.urandom(1_000_000)
        self.assertEqual(curl("--cacert", self.certificate, "--data-binary", "@-", self.server.url + "/echo",
                              data=payload), payload)

    def test_pipelined_requests_in_one_record_are_all_answered_and_the_close_is_announced(self):
        request = b"GET /plaintext HTTP/1.1\r\nHost: a\r\n"
        with self.connect((request + b"\r\n") * 400 + request + b"Connection: close\r\n\r\n") as connection:
            self.assertEqual(read_to_end(connection).count(b"Hello, World!"), 401)

    def test_a_client_that_leaves_cancels_its_request(self):
        with self.connect(b"GET /sleep?ms=600000 HTTP/1.1\r\nHost: a\r\n\r\n"):
            eventually(lambda: self.sleepers() == b'{"sleepers":1}', "the child starts")
        eventually(lambda: self.sleepers() == b'{"sleepers":0}', "the child is cancelled")

    def test_a_stalled_handshake_does_not_hold_up_a_drain(self):
        with Server("--cert", self.certificate, "--key", self.key) as server, server.connect(b"\x16\x03"):
            server.drain()
            self.assertEqual(server.process.wait(9), 0)  # the handshake's own limit is 10 s

    def test_plain_http_and_a_stalled_handshake_disturb_nobody(self):
        with self.server.connect(b"\x16\x03"), self.server.connect(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n") as plain:
            plain.shutdown(socket.SHUT_WR)
            self.assertEqual(curl("--cacert", self.certificate, self.server.url + "/plaintext"), b"Hello, World!")


if __name__ == "__main__":
    unittest.main()
