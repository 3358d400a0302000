"""The gdb command, on a live process and on its core file."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "lib/observe/heddle_gdb.py"


def gdb(commands, *files):
    options = [word for command in ["set debuginfod enabled off", f"source {SCRIPT}", *commands]
               for word in ("-ex", command)]
    return subprocess.run(["gdb", "-nx", "-batch", *options, os.environ["HEDDLE_SPECIMEN"], *files], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=200).stdout


class Command(unittest.TestCase):
    def check_tree(self, text):
        self.assertRegex(text, r"(?m)^runtime\n  owned_scope\n    job: active on main\n +in .*open_shop")
        self.assertRegex(text, r"200 x packer: suspended on main, waits for heddle::\S+\n"
                               r" +in .*next_order.* at \S*specimen.cpp:\d+\n +in .*pack_orders")
        self.assertRegex(text, r"price feed: suspended on main.*\n +in .*ask_supplier.*\n +in .*refresh_prices")

    def test_it_prints_the_tree_of_a_live_process_and_of_a_core_file(self):
        with tempfile.TemporaryDirectory() as folder:
            core = f"{folder}/core"
            # The specimen flushes its first line once its tasks are in place.
            self.check_tree(gdb(["set breakpoint pending on", "break fflush", "run", "heddle-tasks", f"gcore {core}",
                                 "kill"]))
            self.check_tree(gdb(["heddle-tasks"], core))

    def test_it_says_when_there_is_no_runtime(self):
        self.assertIn("No heddle runtime is alive.", gdb(["break main", "run", "heddle-tasks", "kill"]))


if __name__ == "__main__":
    unittest.main()
