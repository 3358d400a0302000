#!/usr/bin/env python3
"""Runs a command beside a fresh Redis, PostgreSQL and exchange-rate service, which are gone when it ends.

The command finds them through REDIS_PORT, DATABASE_URL and RATES_URL. Each listens on a free loopback port, and keeps
its files in a temporary directory.
"""
import argparse
import contextlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Server:
    """A process that can be killed and started again on the same port."""

    stop_signal = signal.SIGKILL

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None
        # Bound but not listening: the server can share the port, and the system gives it to nobody else meanwhile.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port: int = self.reservation.getsockname()[1]

    def command(self) -> list[str]:
        raise NotImplementedError

    def environment(self) -> dict[str, str]:
        raise NotImplementedError

    def identity(self) -> list[str]:
        """The arguments of setpriv that choose the user."""
        return []

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("ab") as output:
            # The system stops the server if this process dies without doing so.
            self.process = subprocess.Popen(
                ["setpriv", *self.identity(), "--pdeathsig", self.stop_signal.name, *self.command()],
                cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True)
        deadline = time.monotonic() + 120
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text()}")
            time.sleep(0.02)

    def kill(self) -> None:
        if self.process is not None:
            self.process.send_signal(self.stop_signal)
            self.process.wait()


class Redis(Server):
    def command(self) -> list[str]:
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def environment(self) -> dict[str, str]:
        return {"REDIS_PORT": str(self.port)}


class Rates(Server):
    def command(self) -> list[str]:
        return [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", "--directory", str(HERE / "rates"),
                str(self.port)]

    def environment(self) -> dict[str, str]:
        return {"RATES_URL": f"http://127.0.0.1:{self.port}/latest.json"}


class Postgres(Server):
    # An immediate shutdown: every session dies where it stands, and the next start recovers as from a crash.
    stop_signal = signal.SIGQUIT

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        password = secrets.token_hex(16)
        self.url = f"postgresql://shop:{password}@127.0.0.1:{self.port}/postgres?sslmode=disable&gssencmode=disable"
        (folder / "password").write_text(password)
        if self.identity():
            for path in folder, folder / "password":
                shutil.chown(path, "postgres")
        subprocess.run(["setpriv", *self.identity(), self.program("initdb"), "--no-sync", "--no-locale", "-E", "UTF8",
                        "-U", "shop", "-A", "scram-sha-256", "--pwfile", "password", "data"],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL)
        subprocess.run(["setpriv", *self.identity(), self.program("postgres"), "--single", "-j", "-F", "-D", "data",
                        "-c", "exit_on_error=on", "-c", "log_checkpoints=off", "postgres"],
                       cwd=folder, check=True, stdout=subprocess.DEVNULL, input=(HERE / "schema.sql").read_bytes())

    @staticmethod
    def program(name: str) -> str:
        """Debian keeps the server's programs off the PATH."""
        installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        return str(installed[-1]) if installed else name

    def identity(self) -> list[str]:
        # PostgreSQL refuses to run as root.
        return ["--reuid", "postgres", "--regid", "postgres", "--clear-groups"] if os.geteuid() == 0 else []

    def command(self) -> list[str]:
        return [self.program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self.port), "-k", "",
                "-B", "16MB"]

    def environment(self) -> dict[str, str]:
        return {"DATABASE_URL": self.url}

    def is_ready(self) -> bool:
        probe = [self.program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        return subprocess.run(probe).returncode == 0


KINDS: dict[str, type[Server]] = {"redis": Redis, "postgres": Postgres, "rates": Rates}


@contextlib.contextmanager
def running(names: Iterable[str] = KINDS) -> Iterator[dict[str, Server]]:
    with contextlib.ExitStack() as cleanup:
        servers = {}
        for name in names:
            folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix=f"heddle-{name}-"))
            server = servers[name] = KINDS[name](Path(folder))
            cleanup.enter_context(server.reservation)
            cleanup.callback(server.kill)
            server.start()
        yield servers


def environment_for(servers: dict[str, Server]) -> dict[str, str]:
    """This process's environment, with the servers' addresses and without proxies."""
    found = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    for server in servers.values():
        found.update(server.environment())
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=KINDS, help="start just this server; may be repeated")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with running(given.only or KINDS) as servers:
        child = subprocess.Popen([given.program, *given.arguments], env=environment_for(servers))
        # The command may need its servers to finish its work, so they outlive it.
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda received, _: child.send_signal(received))
        status = child.wait()
        return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
