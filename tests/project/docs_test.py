"""The pages show only code that the tests compile, and their links lead somewhere."""
import re
import unittest
from urllib.parse import unquote

from doc_pages import ROOT, blocks, pages, prose


def stripped_lines(text):
    return "\n" + "\n".join(line.strip() for line in text.strip().splitlines()) + "\n"


def code_faults(text):
    for block in blocks(text):
        if block.origin:
            origin = ROOT / block.origin
            if not origin.is_file():
                yield f"line {block.line}: there is no {block.origin}"
            elif stripped_lines(block.code) not in stripped_lines(origin.read_text(encoding="utf-8")):
                yield f"line {block.line}: these are not consecutive whole lines of {block.origin}"
        elif block.is_cpp and not block.is_program:
            yield f"line {block.line}: make this a program with `int main`, or mark it with <!-- from: PATH -->"


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    found = set()
    for heading in re.findall(r"(?m)^#+ +(.*)$", prose(page.read_text(encoding="utf-8"))):
        slug = re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
        anchor, repeats = slug, 0
        while anchor in found:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        found.add(anchor)
    return found


def link_faults(page, text):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(text))):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists():
            yield f"{link}: there is no such file"
        elif anchor and target.suffix == ".md" and anchor not in anchors(target):
            yield f"{link}: there is no such heading"


class Pages(unittest.TestCase):
    def test_code_is_a_program_or_a_verbatim_excerpt_and_links_hold(self):
        self.assertTrue(pages())
        faults = []
        for page in pages():
            text = page.read_text(encoding="utf-8")
            faults += [f"{page.relative_to(ROOT)}: {fault}" for fault in [*code_faults(text), *link_faults(page, text)]]
        self.assertFalse(faults, "\n" + "\n".join(faults))


class Checks(unittest.TestCase):
    def test_a_fragment_is_refused(self):
        self.assertTrue(list(code_faults("```cpp\nint x;\n```\n")))
        self.assertFalse(list(code_faults("```cpp\nint main() {}\n```\n")))

    def test_an_excerpt_may_differ_in_indentation_alone(self):
        page = "<!-- from: tests/project/mistakes.cpp -->\n```cpp\n{}\n```\n"
        self.assertFalse(list(code_faults(page.format("      s.launch(fetch(1));"))))
        self.assertTrue(list(code_faults(page.format("s.launch(fetch(2));"))))

    def test_a_link_to_a_missing_file_or_heading_is_refused(self):
        page = ROOT / "docs/install.md"
        self.assertFalse(list(link_faults(page, "[a](../dev) [b](#compilers) `[&](int x)`")))
        self.assertEqual(len(list(link_faults(page, "[a](missing.md) [b](install.md#missing)"))), 2)


if __name__ == "__main__":
    unittest.main()
