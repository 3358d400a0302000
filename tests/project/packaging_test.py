"""Builds and runs consumer/ outside the checkout, by each route. CTest names the compiler and the build to package."""
import ctypes
import json
import os
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
CMAKE = Path(os.environ["HEDDLE_CMAKE"])
BUILD = Path(os.environ["HEDDLE_BUILD_DIR"])
PREFIXES = [Path(prefix) for prefix in os.environ["CMAKE_PREFIX_PATH"].split(":") if prefix]


def run(*command, **variables):
    command = [str(part) for part in command]
    done = subprocess.run(command, env=os.environ | variables, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT)
    if done.returncode != 0:
        raise AssertionError(f"{shlex.join(command)} exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


class Consumer(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="heddle-consumer-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name).resolve()
        self.project = shutil.copytree(HERE / "consumer", self.scratch / "project")
        self.build = self.project / "build"

    def configure(self, route, *options):
        # Every route lays heddle out alike, so with ccache the library is compiled once for all of them.
        launcher = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={ccache}"] if (ccache := shutil.which("ccache")) else []
        run(CMAKE, "-S", self.project, "-B", self.build, "-GNinja", f"-DROUTE={route}",
            "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *launcher, *options, CXXFLAGS="")

    def assert_builds_and_answers(self):
        run(CMAKE, "--build", self.build, "--parallel", os.cpu_count(), CCACHE_BASEDIR=str(self.project))
        self.assert_answers(self.build / "consumer")

    def assert_answers(self, program):
        self.assertEqual(run(program), "answered\n")


class Installed(Consumer):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="heddle package ")
        cls.addClassCleanup(scratch.cleanup)
        run(CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", scratch.name)
        [archive] = Path(scratch.name).glob("heddle-*.tar.gz")
        run("tar", "-xf", archive, "-C", scratch.name)
        cls.prefix = archive.with_name(archive.name.removesuffix(".tar.gz"))
        [cls.pkg_config_dir] = cls.prefix.glob("**/pkgconfig")
        cls.lib_dir = cls.pkg_config_dir.parent
        cls.libraries = [file.stem for file in cls.pkg_config_dir.glob("heddle*.pc")]

    def find_package(self, *options):
        self.configure("find_package", f"-DCMAKE_PREFIX_PATH={self.prefix}", *options)

    def test_a_debug_build_finds_and_links_every_component(self):
        components = [name.removeprefix("heddle_") for name in self.libraries]
        self.find_package("-DCMAKE_BUILD_TYPE=Debug", f"-DCOMPONENTS={';'.join(components)}")
        self.assert_builds_and_answers()

    def test_the_main_library_looks_for_no_optional_dependency(self):
        self.find_package()
        self.assertNotRegex((self.build / "CMakeCache.txt").read_text(), r"(?m)^(OPENSSL_|CURL_|nlohmann_json_)")

    def test_a_component_that_was_not_built_is_named(self):
        with self.assertRaisesRegex(AssertionError, r"built\s+without\s+`quic`"):
            self.find_package("-DCOMPONENTS=quic")

    def test_a_missing_dependency_is_named(self):
        with self.assertRaisesRegex(AssertionError, r"heddle::heddle\s+needs\s+Asio"):
            self.find_package("-DCMAKE_DISABLE_FIND_PACKAGE_Asio=ON")

    def test_pkg_config_gives_all_the_flags_for_a_build_without_warnings(self):
        search = [self.pkg_config_dir, *(prefix / "lib/pkgconfig" for prefix in PREFIXES)]
        flags = run("pkg-config", "--cflags", "--libs", *self.libraries, PKG_CONFIG_PATH=":".join(map(str, search)))
        program = self.scratch / "consumer"
        run(os.environ["CXX"], "-std=c++20", "-Wall", "-Wextra", "-Werror", self.project / "main.cpp", "-o", program,
            *shlex.split(flags), *(f"-Wl,-rpath,{folder.parent}" for folder in search))
        self.assert_answers(program)

    def test_shared_libraries_can_be_loaded_with_dlopen(self):
        shared = list(self.lib_dir.glob("libheddle*.so"))
        if not shared:
            self.skipTest("this build is static")
        for library in sorted(shared):
            ctypes.CDLL(str(library))

    def test_no_cmake_file_points_back_at_the_checkout(self):
        files = list(self.prefix.glob("**/*.cmake"))
        self.assertTrue(files)
        for file in files:
            self.assertNotIn(str(ROOT), file.read_text(), file)


class Subproject(Consumer):
    def copy_heddle(self, destination):
        return shutil.copytree(ROOT, destination, ignore=shutil.ignore_patterns("build", ".*"))

    def assert_heddle_is_a_quiet_guest(self):
        compilations = json.loads((self.build / "compile_commands.json").read_text())
        self.assertEqual([entry["file"] for entry in compilations if "/heddle/tests/" in entry["file"]
                          or "/heddle/samples/" in entry["file"]], [])
        [own] = [entry["command"] for entry in compilations if entry["file"] == str(self.project / "main.cpp")]
        self.assertNotRegex(own, r" -([WOfgm]|DNDEBUG)")
        self.assertRegex((self.build / "CMakeCache.txt").read_text(), r"(?m)^CMAKE_BUILD_TYPE:STRING=$")
        self.assertEqual([file.name for file in self.build.glob("**/libheddle*")], ["libheddle.a"])
        run(CMAKE, "--install", self.build, "--prefix", self.scratch / "installed")
        self.assertFalse((self.scratch / "installed").exists())

    def test_add_subdirectory(self):
        self.copy_heddle(self.project / "heddle")
        self.configure("add_subdirectory")
        self.assert_builds_and_answers()
        self.assert_heddle_is_a_quiet_guest()

    def test_fetch_content_from_a_git_url(self):
        origin = self.copy_heddle(self.scratch / "origin")
        for command in ["init --initial-branch=main", "add .", "commit --message=Snapshot"]:
            run("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost", *command.split(),
                GIT_CONFIG_GLOBAL=os.devnull)
        self.configure("FetchContent", f"-DHEDDLE_URL={origin.as_uri()}")
        self.assert_builds_and_answers()
        self.assert_heddle_is_a_quiet_guest()


if __name__ == "__main__":
    unittest.main(verbosity=2)
