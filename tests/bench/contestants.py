"""Finds, installs and builds the contestants. What is built or taken from conda-forge goes under build/peers."""

import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from rows import HEDDLE
from servers import Launcher, with_port
from trials import BenchError, output_of, say

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/bench/peers"
BUILD = ROOT / "build/peers"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")


class Missing(BenchError):
    """Something is not installed; the message says how to get it."""


@dataclass
class Contestant:
    version: str = ""
    programs: list[list[str]] = field(default_factory=list)  # commands that speak the protocol of harness.hpp
    servers: dict[str, Launcher] = field(default_factory=dict)  # by kind: plaintext, fanout or echo


def _version(*command: str) -> str:
    # Through a shell, since some print it on standard error.
    return str(re.findall(r"\d+\.\d+\.\d+", output_of(["sh", "-c", '"$@" 2>&1', "sh", *command]))[0])


def _build(product: Path, sources: list[Path], command: list[str]) -> None:
    newest = max(file.stat().st_mtime for source in sources for file in [source, *source.rglob("*")])
    if product.exists() and product.stat().st_mtime >= newest:
        return
    say(f"building {product.relative_to(ROOT)}")
    BUILD.mkdir(parents=True, exist_ok=True)
    output_of(command, timeout=None)
    product.touch()


def _debian_program(program: str, package: str) -> str:
    found = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
    if not found:
        raise Missing(f"apt-get install {package}")
    return found


def _configured(program: str, name: str) -> Launcher:
    def launch(port: int, folder: Path) -> list[str]:
        folder.chmod(0o755)  # h2o, if started by root, reads its file as nobody
        (folder / "hello.txt").write_text("Hello, World!")
        (folder / name).write_text(Template((SOURCES / name).read_text()).substitute(port=port, folder=folder))
        return [program, "-c", str(folder / name)]

    return launch


@dataclass(frozen=True)
class Finder:
    """`bin` holds the programs that CMake built; `install` allows downloads from conda-forge."""

    bin: Path
    install: bool

    def all(self) -> dict[str, Callable[[], Contestant]]:
        return {
            HEDDLE: self.heddle,
            "epoll": self.epoll,
            "asio": self.asio,
            "cobalt": self.cobalt,
            "go": self.go,
            "tokio": self.tokio,
            "tokio_pool": self.tokio_pool,
            "kotlin": self.kotlin,
            "node": self.node,
            "nginx": self.nginx,
            "h2o": self.h2o,
        }

    def built(self, name: str) -> str:
        if not (self.bin / name).exists():
            raise Missing(f"there is no {self.bin / name}: run ./dev build")
        return str(self.bin / name)

    def cmake_setting(self, name: str) -> str:
        cache = (self.bin.parent / "CMakeCache.txt").read_text()
        return str(re.findall(rf"^{name}:\w+=(.*)$", cache, re.MULTILINE)[0])

    def compiler(self) -> str:
        return output_of([self.cmake_setting("CMAKE_CXX_COMPILER"), "--version"]).splitlines()[0]

    def conda(self, folder: str, package: str) -> tuple[Path, str]:
        """Gives the package's prefix and version."""
        prefix = BUILD / "env" / folder
        records = f"conda-meta/{package}-[0-9]*.json"
        if not any(prefix.glob(records)):
            if not (self.install and shutil.which("micromamba")):
                raise Missing(f"with micromamba on the PATH, --install takes {package} from conda-forge")
            say(f"installing {package} from conda-forge")
            output_of(["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge", package], timeout=None)
        return prefix, next(prefix.glob(records)).name.split("-")[-2]

    def heddle(self) -> Contestant:
        # Whichever are there, so that one program can be rebuilt and measured alone.
        programs = [*self.bin.glob("bench_heddle"), *sorted(self.bin.glob("bench_wide_*"))]
        kinds = {"plaintext": "heddle_server", "fanout": "heddle_server", "echo": "heddle_echo"}
        servers = {kind: with_port(str(path)) for kind, name in kinds.items() for path in self.bin.glob(name)}
        if not programs and not servers:
            raise Missing(f"none of its programs is in {self.bin}: run ./dev build")
        return Contestant(self.cmake_setting("CMAKE_PROJECT_VERSION"), [[str(path)] for path in programs], servers)

    def epoll(self) -> Contestant:
        return Contestant(servers={"plaintext": with_port(self.built("bench_epoll_server"))})

    def asio(self) -> Contestant:
        scheduler, server = self.built("bench_asio"), with_port(self.built("bench_asio_server"))
        header = Path(self.cmake_setting("Asio_INCLUDE_DIR"), "asio/version.hpp").read_text()
        number = int(re.findall(r"#define ASIO_VERSION (\d+)", header)[0])
        version = f"{number // 100000}.{number // 100 % 1000}.{number % 100}"
        return Contestant(version, [[scheduler]], {"plaintext": server, "fanout": server})

    def cobalt(self) -> Contestant:
        boost, version = self.conda("boost", "libboost-devel")
        source, program = SOURCES / "cobalt_scheduler.cpp", BUILD / "cobalt"
        build = [self.cmake_setting("CMAKE_CXX_COMPILER"), "-std=c++23", "-O3", "-DNDEBUG", f"-isystem{boost}/include"]
        link = [f"-L{boost}/lib", f"-Wl,-rpath,{boost}/lib", "-lboost_cobalt", "-pthread", "-o", str(program)]
        _build(program, [source, *SOURCES.parent.glob("*.hpp")], [*build, str(source), *link])
        return Contestant(version, [[str(program)]])

    def go(self) -> Contestant:
        prefix, version = self.conda("go", "go-nocgo")
        out = BUILD / "go"
        go = ["env", "GOTOOLCHAIN=local", "CGO_ENABLED=0", f"GOCACHE={BUILD}/go-cache", f"{prefix}/bin/go"]
        build = ["build", "-C", str(SOURCES / "go"), "-buildvcs=false", "-o", f"{out}/", "./..."]
        _build(out / "scheduler", [SOURCES / "go"], go + build)
        server = with_port(f"{out}/server")
        servers = {"plaintext": server, "fanout": server, "echo": with_port(f"{out}/echo")}
        return Contestant(version, [[f"{out}/scheduler"]], servers)

    def tokio(self) -> Contestant:
        crate = next(DEBIAN_CRATES.glob("tokio-1.*"), None)
        if crate is None:
            raise Missing("apt-get install librust-tokio-dev cargo")
        cargo = _debian_program("cargo", "cargo")
        # Built from a copy, as cargo writes a lock file beside the manifest.
        copy = shutil.copytree(SOURCES / "tokio", BUILD / "tokio", dirs_exist_ok=True)
        out = copy / "target/release"
        build = [cargo, "build", "--release", "--offline", f"--manifest-path={copy}/Cargo.toml"]
        build += ['--config=source.crates-io.replace-with="debian"']
        build += [f'--config=source.debian.directory="{DEBIAN_CRATES}"']
        _build(out / "scheduler", [SOURCES / "tokio"], build)
        servers = {"fanout": with_port(f"{out}/server"), "echo": with_port(f"{out}/echo")}
        return Contestant(crate.name.removeprefix("tokio-"), [[f"{out}/scheduler"]], servers)

    def tokio_pool(self) -> Contestant:
        self.tokio()
        return Contestant(servers={"echo": with_port(f"{BUILD}/tokio/target/release/echo", "--pool")})

    def kotlin(self) -> Contestant:
        prefix, version = self.conda("kotlin", "kotlin")
        source, jar, home = SOURCES / "Scheduler.kt", BUILD / "kotlin.jar", prefix / "libexec/kotlin"
        coroutines = f"{home}/lib/kotlinx-coroutines-core-jvm.jar"
        kotlinc = ["env", f"JAVA_HOME={prefix}/lib/jvm", f"{home}/bin/kotlinc"]
        _build(jar, [source], [*kotlinc, str(source), "-cp", coroutines, "-include-runtime", "-d", str(jar)])
        # The collector with the best throughput, and a heap that need not grow.
        java = [f"{prefix}/bin/java", "-XX:+UseParallelGC", "-Xms2g", "-cp", f"{jar}:{coroutines}", "SchedulerKt"]
        return Contestant(version, [java])

    def node(self) -> Contestant:
        node = _debian_program("node", "nodejs")
        return Contestant(_version(node, "-v"), servers={"plaintext": with_port(node, f"{SOURCES}/node_server.js")})

    def nginx(self) -> Contestant:
        nginx = _debian_program("nginx", "nginx")
        return Contestant(_version(nginx, "-v"), servers={"plaintext": _configured(nginx, "nginx.conf")})

    def h2o(self) -> Contestant:
        h2o = _debian_program("h2o", "h2o")
        return Contestant(_version(h2o, "-v"), servers={"plaintext": _configured(h2o, "h2o.conf")})
