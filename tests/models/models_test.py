"""Spin finds no fault in any interleaving of a model, and finds one once a step of the protocol is left out.

Usage: models_test.py MODEL COMPILER. A model lists its steps after "omit:", and drops each under WITHOUT_<step>.
Spin's memory is sequentially consistent, so the orderings of the real code are left to the thread sanitizer.
"""
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

MODEL = Path(sys.argv[1]).resolve()
COMPILER = sys.argv[2]


def search(*definitions):
    """Gives Spin's report on the model."""
    with tempfile.TemporaryDirectory() as folder:
        def run(*command):
            return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout

        shutil.copy(MODEL, folder)
        run("spin", f"-P{COMPILER} -E -x c", *definitions, "-a", MODEL.name)
        run(COMPILER, "-x", "c", "-w", "-DSAFETY", "-o", "pan", "pan.c")
        return run("./pan", "-n", "-w20")


class Model(unittest.TestCase):
    def test_every_interleaving_is_right(self):
        report = search()
        self.assertIn("errors: 0", report, report)
        self.assertNotRegex(report, "Search not completed|depth too small")
        print(re.search(r"\d+ states, stored", report)[0])

    def test_each_step_is_needed(self):
        for step in re.search(r"omit: (.+)", MODEL.read_text(encoding="utf-8"))[1].split():
            with self.subTest(step):
                self.assertRegex(search(f"-DWITHOUT_{step}"), r"pan:1: (assertion violated|invalid end state)")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
