"""Two servers behind nginx, configured as docs/deploying.md says. One is drained under load."""

import collections
import contextlib
import http.client
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from running_server import PATIENCE, Server, eventually

GUIDE = Path(__file__).parents[2] / "docs" / "deploying.md"


@contextlib.contextmanager
def nginx(first, second):
    """Gives nginx's port, and the path of a log of the servers that each request went to."""
    site = re.search(r"```nginx\n(.*?)```", GUIDE.read_text(), re.S)[1]
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        port = listener.getsockname()[1]
        site = site.replace(":8081", f":{first.port}").replace(":8082", f":{second.port}")
        site = site.replace("listen 80;", f"listen 127.0.0.1:{port};")
        paths = "".join(f"{kind}_temp_path {folder}/{kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        Path(folder, "nginx.conf").write_text(
            f"daemon off; pid {folder}/pid; events {{}}\n"
            f"http {{ {paths} log_format servers $upstream_addr; access_log {folder}/servers servers;\n{site}}}")
        program = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        assert program, "nginx is not installed: ./dev test installs it"
        # nginx adopts the listening socket, so there is no race for the port and no wait for it to start.
        listener.setblocking(False)
        with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "error.log"],
                              env={"NGINX": f"{listener.fileno()};"}, pass_fds=[listener.fileno()]) as process:
            try:
                yield port, Path(folder, "servers")
            finally:
                process.terminate()


class BehindNginx(unittest.TestCase):
    def test_one_of_two_servers_is_drained_under_load_and_no_request_fails(self):
        results, stop = [], threading.Event()

        def keep_asking(port, method, target, body):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as client:
                while not stop.is_set():
                    try:
                        client.request(method, target, body)
                        response = client.getresponse()
                        answer = response.read()
                        results.append(response.status if body in (None, answer) else "wrong body")
                    except (OSError, http.client.HTTPException) as error:
                        results.append(repr(error))
                        client.close()

        with Server("--loops", "2") as first, Server("--loops", "2") as second, nginx(first, second) as (port, log):
            # nginx never retries a POST that it has sent, so those show whether a drain loses any.
            kinds = [("GET", "/plaintext", None), ("GET", "/sleep?ms=30", None), ("POST", "/echo", b"x" * 2000)]
            clients = [threading.Thread(target=keep_asking, args=(port, *kind)) for kind in kinds * 3]
            for client in clients:
                client.start()
            try:
                eventually(lambda: len(results) > 500, "the load starts")
                first.drain()
                self.assertEqual(first.process.wait(PATIENCE), 0)
                drained_at = len(results)
                eventually(lambda: len(results) > drained_at + 500, "the load goes on")
            finally:
                stop.set()
                for client in clients:
                    client.join()
            self.assertEqual(collections.Counter(results), {200: len(results)})
            served = collections.Counter(log.read_text().splitlines())
            self.assertGreater(served[f"127.0.0.1:{first.port}"], 100)
            self.assertGreater(served[f"127.0.0.1:{second.port}"], 500)


if __name__ == "__main__":
    unittest.main()
