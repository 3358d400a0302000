"""Finds a co_await where GCC miscompiles it: see docs/install.md. Checks the files that it is given, or heddle's."""
import re
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOT_CODE = re.compile(r"""//.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""")


def is_misplaced(before):
    """Reads back to the start of the statement. A block's brace has a space before it, and a list's has none."""
    depth = 0
    for at in range(len(before) - 1, 0, -1):
        letter = before[at]
        if letter in ")]" or (letter == "}" and before[at + 1:at + 2] in ",()"):
            depth += 1
        elif letter in "([" or (letter == "{" and depth > 0):
            depth = max(depth - 1, 0)
        elif depth == 0 and letter in ";{}":
            return letter == "{" and bool(re.search(r"([\w>\](]|[=,] |return )$", before[max(at - 7, 0):at]))
        elif depth == 0 and (letter == "?" or before[at:at + 2] in ("&&", "||")):
            return True
    return False


def misplaced_lines(text):
    code = NOT_CODE.sub("", text)
    awaits = (found.start() for found in re.finditer(r"(?<!operator )\bco_await\b", code))
    return [code.count("\n", 0, at) + 1 for at in awaits if is_misplaced(code[:at])]


def faults_in(files):
    return [f"{file}:{line}" for file in files for line in misplaced_lines(Path(file).read_text())]


class AwaitPlaces(unittest.TestCase):
    def test_both_places_are_found(self):
        for code in ["while (open && co_await next()) {}", "co_return hit ? value : 1 + co_await load();",
                     "use(done || f(co_await g()));", "reply r{.name = name, .body = co_await load()};",
                     "std::vector<item> all = {item{}, co_await load()};"]:
            self.assertEqual(misplaced_lines("{\n" + code), [2], code)

    def test_sound_code_is_let_through(self):
        for code in ["if (a && b) co_await next();", "co_await (a ? b : c);", "if (a) {\n}\nco_await next();",
                     "use(a && b); // why? co_await", "s.launch([&]() -> task<> { co_await next(); });"]:
            self.assertEqual(misplaced_lines("{\n" + code), [], code)

    def test_heddle_has_none(self):
        folders = ["include", "lib", "dispatchers", "samples", "tests"]
        files = [file for folder in folders for file in (ROOT / folder).glob("**/*.[ch]pp")]
        self.assertGreater(len(files), 100)
        self.assertEqual(faults_in(files), [])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        sys.exit("\n".join(faults_in(sys.argv[1:])) or 0)
    unittest.main()
