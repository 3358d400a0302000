"""Each layer includes only the layers before it, and only their public headers."""
import posixpath
import re
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
UMBRELLA = "include/heddle/heddle.hpp"
LAYERS = ["core", "sync", "flow", "bridge", "dispatchers", "io", "http", "observe", "testing"]
# The first layer that may use each third-party library, by the first part of its headers' paths.
THIRD_PARTY = {"spdlog": "core", "fmt": "core", "asio": "dispatchers", "asio.hpp": "dispatchers", "openssl": "io",
               "curl": "http", "nlohmann": "observe"}
LINUX_ONLY = re.compile(r"linux/.*|sys/(epoll|eventfd|inotify|prctl|sendfile|signalfd|syscall|timerfd)\.h")
TOP_LEVEL = {"CMakeLists.txt", "include", "lib", "dispatchers", "tests", "samples", "cmake", "README.md", "docs", "dev",
             "CHANGELOG.md", "CMakePresets.json"}


def read_sources():
    return {file.relative_to(ROOT).as_posix(): file.read_text(encoding="utf-8")
            for folder in ["include", "lib", "dispatchers", "samples"] for file in (ROOT / folder).rglob("*.[ch]pp")}


def layer_of(path):
    parts = path.split("/")
    if parts[0] == "include":
        return "core" if len(parts) == 3 or parts[2] == "detail" else parts[2]
    return parts[1] if parts[0] == "lib" else parts[0]


def includes_of(path, sources):
    """Gives each include of a file as it is written, with the project's file that it names, if any."""
    for name in re.findall(r'(?m)^\s*#\s*include\s*[<"]([^>"]+)', sources[path]):
        candidates = [posixpath.normpath(f"{folder}/{name}")
                      for folder in [posixpath.dirname(path), "include", "lib", "dispatchers", "."]]
        yield name, next((file for file in candidates if file in sources), None)


def own_include_fault(path, target):
    layer, used = layer_of(path), layer_of(target)
    if target == UMBRELLA:
        return None if layer == "samples" else "the library includes the headers it needs, not all of them"
    if used == layer:
        return None
    if not target.startswith("include/") or "/detail/" in target:
        return f"that is private to {used}"
    if layer != "samples" and path != UMBRELLA and used in LAYERS[LAYERS.index(layer):]:
        return f"{layer} comes before {used}"
    return None


def outside_include_fault(path, name):
    layer = layer_of(path)
    first_user = THIRD_PARTY.get(name.split("/")[0])
    if layer == "samples":
        return None
    if first_user and LAYERS.index(layer) < LAYERS.index(first_user):
        return f"no layer before {first_user} uses that library"
    if LINUX_ONLY.fullmatch(name) and not re.search(r"_linux\.[ch]pp$", path):
        return "what is specific to Linux belongs in a file named *_linux.cpp"
    return None


def layer_faults(sources):
    for path in sorted(sources):
        if layer_of(path) not in [*LAYERS, "samples"]:
            yield f"{path} is in no layer"
            continue
        for name, target in includes_of(path, sources):
            if fault := own_include_fault(path, target) if target else outside_include_fault(path, name):
                yield f"{path} includes {name}: {fault}"


def umbrella_faults(sources):
    reached = [UMBRELLA]
    for path in reached:
        for name, target in includes_of(path, sources):
            if target and target not in reached:
                reached.append(target)
            elif name.split("/")[0] in THIRD_PARTY:
                yield f"<heddle/heddle.hpp> reaches {name} through {path}"


class Tree(unittest.TestCase):
    def assert_none(self, faults):
        faults = list(faults)
        self.assertFalse(faults, "\n" + "\n".join(faults))

    def tracked_files(self):
        if not (ROOT / ".git").exists():
            self.skipTest("this is not a git clone")
        return subprocess.check_output(["git", "-C", ROOT, "ls-files"], text=True).splitlines()

    def test_includes_follow_the_layers(self):
        self.assert_none(layer_faults(read_sources()))

    def test_the_main_header_includes_no_third_party_header(self):
        self.assert_none(umbrella_faults(read_sources()))

    def test_the_top_level_holds_only_the_listed_names(self):
        self.assert_none({file.split("/")[0] for file in self.tracked_files() if file[0] != "."} - TOP_LEVEL)

    def test_every_file_is_named_for_its_job(self):
        self.assert_none(file for file in self.tracked_files() if re.search(r"(^|/)(utils?|common|misc)[./]", file))


class Checks(unittest.TestCase):
    HEADERS = dict.fromkeys(["include/heddle/task.hpp", "include/heddle/detail/frame.hpp", "include/heddle/io/tcp.hpp",
                             "lib/core/pool.hpp", UMBRELLA], "")

    def is_refused(self, path, name):
        return bool(list(layer_faults(self.HEADERS | {path: f"#include <{name}>"})))

    def test_a_public_header_of_an_earlier_layer_is_allowed(self):
        self.assertFalse(self.is_refused("dispatchers/loop/loop.cpp", "heddle/task.hpp"))
        self.assertFalse(self.is_refused("lib/core/job.cpp", "heddle/detail/frame.hpp"))

    def test_each_kind_of_breach_is_refused(self):
        for path, name in [("dispatchers/loop/loop.cpp", "heddle/detail/frame.hpp"),
                           ("samples/server.cpp", "heddle/detail/frame.hpp"),
                           ("lib/io/tcp.cpp", "../core/pool.hpp"),
                           ("lib/sync/mutex.cpp", "heddle/io/tcp.hpp"),
                           ("lib/sync/mutex.cpp", "heddle/heddle.hpp"),
                           ("lib/sync/mutex.cpp", "asio/post.hpp"),
                           ("lib/io/tcp.cpp", "sys/epoll.h")]:
            self.assertTrue(self.is_refused(path, name), (path, name))

    def test_a_third_party_header_is_seen_through_another_header(self):
        self.assertTrue(list(umbrella_faults({UMBRELLA: "#include <heddle/task.hpp>",
                                              "include/heddle/task.hpp": "#include <spdlog/spdlog.h>"})))


if __name__ == "__main__":
    unittest.main()
