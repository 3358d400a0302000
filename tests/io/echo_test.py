"""The echo sample, as a process with real clients. Usage: echo_test.py PROGRAM"""
import os
import random
import resource
import signal
import socket
import subprocess
import sys
import threading
import unittest

PROGRAM = sys.argv.pop(1)


class EchoTest(unittest.TestCase):
    def setUp(self):
        self.server = self.enterContext(subprocess.Popen([PROGRAM, "--port", "0"], stdout=subprocess.PIPE, text=True))
        self.addCleanup(self.server.kill)
        self.port = int(self.server.stdout.readline().rpartition(":")[2])

    def connect(self):
        return self.enterContext(socket.create_connection(("127.0.0.1", self.port), timeout=120))

    def assert_echoes(self, client):
        client.sendall(b"?")
        self.assertEqual(client.recv(1), b"?")

    def test_it_sends_back_more_than_the_sockets_hold(self):
        data = random.Random(1).randbytes(8_000_000)
        client = self.connect()
        sender = threading.Thread(target=lambda: (client.sendall(data), client.shutdown(socket.SHUT_WR)))
        sender.start()
        with client.makefile("rb") as answer:
            self.assertTrue(answer.read() == data)
        sender.join()

    def test_it_serves_again_once_descriptors_are_free(self):
        first = self.connect()
        for _ in range(3):
            self.assert_echoes(first)
        in_use = max(map(int, os.listdir(f"/proc/{self.server.pid}/fd"))) + 1
        resource.prlimit(self.server.pid, resource.RLIMIT_NOFILE, (in_use + 8, in_use + 8))
        clients = [self.connect() for _ in range(40)]
        self.assert_echoes(first)
        for client in clients:
            self.assert_echoes(client)
            client.close()

    def test_a_signal_closes_its_connections_and_ends_it(self):
        client = self.connect()
        self.assert_echoes(client)
        self.server.send_signal(signal.SIGTERM)
        self.assertEqual(client.recv(1), b"")
        self.assertEqual(self.server.wait(), 0)


if __name__ == "__main__":
    unittest.main()
