"""Reads the Markdown pages. As a script, writes their whole programs into a folder and prints a CMake list of them."""
import re
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCED = re.compile(
    r"^(?:[ \t]*<!-- from: (?P<origin>\S+) -->\n)?"
    r"[ \t]*(?P<fence>`{3,})[ \t]*(?P<language>\S*)[^\n]*\n(?P<code>.*?)^[ \t]*(?P=fence)[ \t]*$",
    re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    """A fenced block of code. Its origin is the file that it claims to be an excerpt of, or empty."""
    line: int
    language: str
    origin: str
    code: str

    @property
    def is_cpp(self) -> bool:
        return self.language.lower() in ("cpp", "c++", "cxx", "cc", "hpp")

    @property
    def is_program(self) -> bool:
        return self.is_cpp and not self.origin and re.search(r"\bint main\(", self.code) is not None


def pages() -> list[Path]:
    return sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")])


def blocks(text: str) -> list[Block]:
    return [Block(text.count("\n", 0, found.start("code")) + 1, found["language"], found["origin"] or "", found["code"])
            for found in FENCED.finditer(text)]


def prose(text: str) -> str:
    return FENCED.sub("", text)


def write_programs(folder: Path) -> list[str]:
    names = []
    for page in pages():
        programs = [block for block in blocks(page.read_text(encoding="utf-8")) if block.is_program]
        for number, program in enumerate(programs, 1):
            name = re.sub(r"\W", "_", f"doc_{page.stem.lower()}_{number}")
            source = f'#line {program.line} "{page.relative_to(ROOT)}"\n{program.code}'
            file = folder / f"{name}.cpp"
            # An unchanged file keeps its time, and is not compiled again.
            if not file.exists() or file.read_text(encoding="utf-8") != source:
                file.write_text(source, encoding="utf-8")
            names.append(name)
    return names


if __name__ == "__main__":
    print(";".join(write_programs(Path(sys.argv[1]))))
