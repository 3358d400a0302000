"""Adds the command `heddle-tasks` to gdb. Load it with: source heddle_gdb.py

It only reads memory, so it works on a core file, and the program describes its own layout in `heddle_debugger`, so it
needs no debug information. It assumes a 64-bit little-endian program that uses libstdc++.
"""
import re
from collections.abc import Iterator
from dataclasses import dataclass

import gdb  # type: ignore

WORD = 8
# Bounds what a corrupt pointer in a core file can cost.
LONGEST_TEXT = 4096


def read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def number(address: int, size: int = WORD) -> int:
    return int.from_bytes(read(address, size), "little")


def printable(text: bytes) -> str:
    return re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):02x}", text.decode(errors="replace"))


def c_string(address: int) -> bytes:
    text = b""
    while b"\0" not in text and len(text) < LONGEST_TEXT:
        # An aligned piece never reaches into the next page, which may not be there.
        text += read(address + len(text), 64 - (address + len(text)) % 64)
    return text.partition(b"\0")[0]


def std_string(address: int) -> str:
    size = min(number(address + WORD), LONGEST_TEXT)
    return printable(read(number(address), size)) if size else ""


def type_name(polymorphic_object: int) -> str:
    """Without template arguments. The Itanium ABI keeps the type_info just before the virtual table."""
    mangled = c_string(number(number(number(polymorphic_object) - WORD) + WORD)).decode().lstrip("*")
    try:
        name: str = gdb.execute(f"demangle -l c++ _ZTS{mangled}", to_string=True)
    except gdb.error:
        return mangled
    return name.strip().removeprefix("typeinfo name for ").partition("<")[0]


@dataclass(frozen=True)
class Job:
    """A job and its descendants, which are equal to another's if they would print alike."""
    heading: str
    stack: tuple[str, ...]
    children: tuple[tuple["Job", int], ...]


class Program:
    def __init__(self, all_frames: bool) -> None:
        try:
            self.entry = int(gdb.parse_and_eval("(unsigned long) &heddle_debugger"))
        except gdb.error as error:
            raise gdb.GdbError("heddle is not loaded, or is stripped: run the program, or load its symbols") from error
        layout = c_string(number(self.entry)).decode() if number(self.entry) else ""
        self.layout = {name: int(value) for name, value in re.findall(r"(.+)=(\d+)", layout)}
        self.all_frames = all_frames
        self.places: dict[int, str] = {}
        self.types: dict[int, str] = {}

    def field(self, address: int, name: str, size: int = WORD) -> int:
        return number(address + self.layout[name], size)

    def chain(self, first: int, link: str) -> Iterator[int]:
        seen = set()
        while first and first not in seen:
            seen.add(first)
            yield first
            first = self.field(first, link)

    def roots(self) -> list[int]:
        return [number(number(self.entry + WORD) + i * WORD) for i in range(number(self.entry + 2 * WORD))]

    def blocks(self, job: int, *kinds: str) -> list[int]:
        """Innermost first."""
        wanted = [self.layout[f"kind.{kind}"] for kind in kinds]
        return [block for block in self.chain(self.field(job, "job.innermost"), "block.outer")
                if self.field(block, "block.kind", 1) in wanted]

    def children(self, job: int) -> Iterator[int]:
        for block in reversed(self.blocks(job, "scope", "fork")):
            ends = block + self.layout["block.children"]
            node, seen = number(ends), {ends}
            while node not in seen:
                seen.add(node)
                yield node - self.layout["job.sibling"]
                node = number(node)

    def place(self, location: int) -> str:
        if location not in self.places:
            file, function = (printable(c_string(number(location + i * WORD))) for i in (0, 1))
            self.places[location] = f"{function.partition(' [')[0]} at {file}:{number(location + 2 * WORD, 4)}"
        return self.places[location]

    def stack(self, job: int) -> tuple[str, ...]:
        tops = [self.field(job, "job.top"), *(self.field(fork, "block.awaiting") for fork in self.blocks(job, "fork"))]
        places = [self.place(self.field(frame, "frame.at"))
                  for top in tops for frame in self.chain(top, "frame.caller")]
        own = [place for place in places if not re.search(r"(^|[ *&])heddle::[^ <(]*\(|include/heddle/", place)]
        return tuple(places if self.all_frames or not own else own)

    def name(self, job: int) -> str:
        for ambient in self.chain(self.field(job, "job.ambient"), "ambient.outer"):
            pending = [self.field(ambient, "ambient.values")]
            while pending and (node := pending.pop()):
                key = self.field(node, "node.key")
                if key == number(self.entry + 3 * WORD):
                    return std_string(self.field(node, "node.value"))
                if not key:
                    pending += [self.field(node, "node.older"), self.field(node, "node.newer")]
        return ""

    def wait(self, job: int) -> str:
        if self.field(job, "job.next_step", 1) != self.layout["step.wait"]:
            return "its children"
        waiter = self.field(job, "job.waiter")
        if number(waiter) not in self.types:
            self.types[number(waiter)] = type_name(waiter)
        return self.types[number(waiter)]

    def heading(self, job: int, parent: int) -> str:
        where = std_string(self.field(self.field(job, "job.ambient"), "ambient.where") + self.layout["dispatcher.name"])
        if where == "none":
            return "owned_scope" if parent else "runtime"
        state = next((name for name in ("created", "active", "suspended")
                      if self.field(job, "job.state", 1) == self.layout[f"state.{name}"]), "resuming")
        name = self.name(job)
        text = f"{name if name and name != self.name(parent) else 'job'}: {state} on {where}"
        text += ", cancelling" if self.field(job, "job.marked", 1) else ""
        return text + (f", waits for {self.wait(job)}" if state == "suspended" else "")

    def job(self, address: int, parent: int = 0) -> Job:
        try:
            if self.field(address, "job.state", 1) >= self.layout["state.completed"]:
                return Job("a job that is ending", (), ())
            counts: dict[Job, int] = {}
            for child in self.children(address):
                found = self.job(child, address)
                counts[found] = counts.get(found, 0) + 1
            return Job(self.heading(address, parent), self.stack(address), tuple(counts.items()))
        except gdb.MemoryError:
            return Job("a job that was changing when the program stopped", (), ())
        except RecursionError:
            return Job("more jobs, too deep to show", (), ())


def lines(root: Job) -> Iterator[str]:
    pending = [(root, 1, "")]
    while pending:
        job, count, indent = pending.pop()
        yield indent + (f"{count} x " if count > 1 else "") + job.heading
        yield from (f"{indent}    in {place}" for place in job.stack)
        pending += [(child, count * times, indent + "  ") for child, times in reversed(job.children)]


class HeddleTasks(gdb.Command):  # type: ignore
    """Print the tree of jobs of each heddle runtime, with their asynchronous stacks.
Usage: heddle-tasks [all]
Identical jobs are printed once, with their number. With "all", stacks include heddle's own frames."""

    def __init__(self) -> None:
        super().__init__("heddle-tasks", gdb.COMMAND_STACK)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument not in ("", "all"):
            raise gdb.GdbError("usage: heddle-tasks [all]")
        program = Program(all_frames=argument == "all")
        for root in program.roots():
            for line in lines(program.job(root)):
                gdb.write(line + "\n")
        if not program.roots():
            gdb.write("No heddle runtime is alive.\n")


HeddleTasks()
