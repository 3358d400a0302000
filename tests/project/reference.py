"""Writes docs/reference.md and docs/reference/ from the public headers' comments, or checks that they are current.

It reads declarations as clang-format lays them out: it is no C++ parser.
"""
import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include/heddle"
LAYERS = {
    "": ("core", "tasks, jobs, scopes, cancellation, time, context and the dispatcher interface"),
    "sync": ("sync", "channels, locks and select"),
    "flow": ("flow", "flows and their operators"),
    "bridge": ("bridge", "callbacks, futures, publishers and the request scope"),
    "dispatchers": ("dispatchers", "the runtime, loops, pools, testing and Asio"),
    "io": ("io", "sockets, TLS, files, pipes and signals"),
    "http": ("http", "the server and the client"),
    "observe": ("observe", "logs, metrics, traces and the inspector"),
}
OPENS_TYPE = re.compile(r"(?:template <.*> )?(?:requires .* )?(?:class|struct|enum class) (?:\w+::)*(\w+)")
WAITS = re.compile(r"(?:^|> |static )(?:task<|(?:task_)?operation<|(?:\w+::)*\w+_wait\b|awaitable_of<)[^(=]* (\w+)\(")


@dataclass
class Entry:
    """A comment, and the declarations that follow it up to a blank line or the next comment."""
    owner: str
    comment: list[str]
    declarations: list[str]


def public_lines(text: str) -> Iterator[str]:
    """The lines outside detail namespaces and private sections."""
    until = ""
    # clang-format ends a short namespace with a bare brace.
    for line in re.sub(r"(?m)^namespace (\w+::)*detail \{\n[^{}]*\}$", "", text).splitlines():
        if until:
            if not re.match(until, line):
                continue
            until = ""
        if re.match(r"namespace (\w+::)*detail \{", line):
            until = r"\}  // namespace (\w+::)*detail"
        elif private := re.fullmatch(r"( *) private:", line):
            until = private[1] + r"(\};| public:| protected:)"
        else:
            yield line


def signature(lines: list[str]) -> str:
    text = " ".join(re.sub(r" +//.*", "", line).strip() for line in lines)
    text = re.sub(r'\[\[\w+(::\w+)?(\(".*?"\))?\]\] ?|\binline ', "", text)
    depth = 0
    for at, letter in enumerate(text):
        depth += (letter in "([") - (letter in ")]")
        if text.startswith(" : public ", at) and "detail::" not in text[at:]:
            return text.partition(" {")[0]
        if letter == "{" and text[at - 1].isalnum() and " = " in text[:at]:
            continue
        if depth == 0 and (letter in "{;" or text.startswith((" : ", " = ["), at)):
            text = text[:at]
            break
    return re.sub(r"\( ", "(", text).strip()


def entries(text: str) -> Iterator[Entry]:
    owners: dict[int, str] = {}
    entry = Entry("", [], [])
    pending: list[str] = []
    body_indent = None
    for line in [*public_lines(text), ""]:
        indent, code = len(line) - len(line.lstrip()), line.strip()
        if body_indent is not None:
            if indent == body_indent and code.startswith("}"):
                body_indent = None
            continue
        if not pending and entry.declarations and (not code or code.startswith(("///", "}"))):
            if entry.comment:
                yield entry
            entry = Entry("", [], [])
        if code.startswith("///"):
            entry.comment.append(code[4:])
        elif code and not re.match(r"//|#|\}|namespace |public:|protected:|static_assert|friend ", code):
            pending.append(line)
            ending = re.sub(r" +//.*", "", code)
            is_member = "///<" in code
            if not is_member and not ending.endswith((";", "{", "}")):
                continue
            first_indent = len(pending[0]) - len(pending[0].lstrip())
            declared = signature(pending).rstrip(",")
            pending = []
            owner = "::".join(name for level, name in sorted(owners.items()) if level < first_indent)
            if is_member:
                if entry.comment:
                    yield entry
                entry = Entry("", [code.partition("///< ")[2]], [])
            entry.owner = entry.owner or owner
            if not re.search(r"= (delete|default)$", declared) or not entry.declarations:
                entry.declarations.append(declared)
            opened = OPENS_TYPE.match(declared)
            if opened and ending.endswith("{"):
                owners = {level: name for level, name in owners.items() if level < first_indent}
                owners[first_indent] = opened[1]
            elif ending.endswith("{"):
                body_indent = first_indent
            if is_member or opened:
                if entry.comment:
                    yield entry
                entry = Entry("", [], [])


def documented(header: Path) -> list[Entry]:
    found = entries(header.read_text(encoding="utf-8"))
    return [entry for entry in found if not entry.comment[0].startswith(("The core's side", "The library's side"))]


def section(header: Path) -> str:
    name = header.relative_to(HEADERS.parent)
    text = f"## [{name}](../../include/{name})\n"
    for entry in documented(header):
        owner = f"`{entry.owner}`: " if entry.owner else ""
        text += "\n- " + owner + "<br>\n  ".join(f"**`{declared}`**" for declared in entry.declarations) + "\n\n"
        text += "".join(f"  {line}".rstrip() + "\n" for line in entry.comment)
    return text


def pages() -> dict[Path, str]:
    index = ("# Reference\n\nMade from the comments in the public headers by `python3 tests/project/reference.py`. "
             "Each operation that waits\nsays what cancelling it does.\n\n| Layer | Holds |\n|---|---|\n")
    made = {}
    for folder, (layer, holds) in LAYERS.items():
        index += f"| [{layer}](reference/{layer}.md) | {holds} |\n"
        sections = [section(header) for header in sorted((HEADERS / folder).glob("*.hpp")) if documented(header)]
        made[ROOT / f"docs/reference/{layer}.md"] = "\n".join([f"# Reference: {layer}\n", *sections])
    return {ROOT / "docs/reference.md": index, **made}


def silent_on_cancellation() -> Iterator[str]:
    """The operations that wait, and that neither speak of cancellation nor refer to one that does."""
    for header in sorted(header for folder in LAYERS for header in (HEADERS / folder).glob("*.hpp")):
        found = documented(header)
        of_types = {opened[1]: " ".join(entry.comment) for entry in found
                    if (opened := OPENS_TYPE.match(entry.declarations[0]))}
        for entry in found:
            said = " ".join(entry.comment) + of_types.get(entry.owner, "")
            for waits in filter(None, map(WAITS.search, entry.declarations)):
                if not re.search(r"[Cc]ancel|^As |\b[Aa]s `|^The same|as above", said):
                    yield f"{header.relative_to(ROOT)}: say what cancelling {waits[1]} does"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a page is out of date")
    check = parser.parse_args().check
    faults = list(silent_on_cancellation())
    for page, text in pages().items():
        if not check:
            page.parent.mkdir(exist_ok=True)
            page.write_text(text, encoding="utf-8")
        elif not page.exists() or page.read_text(encoding="utf-8") != text:
            faults.append(f"{page.relative_to(ROOT)} is out of date: run python3 tests/project/reference.py")
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
