"""Answers as source text that any process can run, with tracebacks that point at their cells."""

import __future__

import ast
import hashlib
import linecache
import re
import traceback
from dataclasses import dataclass
from typing import Any

from hw_utils.errors import CourseError

_CELL_FILE = re.compile(r"<(.*) #[0-9a-f]{8}>")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


@dataclass(frozen=True)
class Piece:
    """One statement, and the cell that it stands in."""

    place: str
    cell: str
    line: int
    code: str

    def run(self, namespace: dict[str, Any]) -> None:
        # Tracebacks and AutoGraph look source up by file name, so one name must mean one text.
        filename = f"<{self.place} #{digest(self.cell)[:8]}>"
        lines = [line + "\n" for line in self.cell.split("\n")]
        linecache.cache[filename] = (len(self.cell), None, lines, filename)
        source = "\n" * (self.line - 1) + self.code
        exec(compile(source, filename, "exec", __future__.annotations.compiler_flag), namespace)


@dataclass(frozen=True)
class Definition:
    """A function or class with what it uses from its own notebook.

    links: the names that it takes from the course as a whole, such as other exercises.
    missing: the notebook variables that it reads, and that cannot be carried along.
    unbound: the names that it reads, and that nothing in its notebook defines.
    """

    name: str
    pieces: tuple[Piece, ...]
    links: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    unbound: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        """The same for the same code, whatever its comments, layout and place."""
        return digest("".join(sorted(ast.unparse(ast.parse(p.code)) for p in self.pieces)))


class LeftoverVariable(CourseError):
    """An answer reads a variable that exists only in a running notebook."""

    def __init__(self, name: str, variables: tuple[str, ...]) -> None:
        super().__init__(name, variables)

    def __str__(self) -> str:
        name, variables = self.args
        return (
            f"{name}: it reads {', '.join(f'`{v}`' for v in variables)}, computed elsewhere in the "
            "notebook.\nTraining and grading take your function with its imports, helpers and "
            "constants, and run no other cell.\nWork from the arguments, or compute it inside."
        )


@dataclass(frozen=True)
class Program:
    """Definitions, each after those that it links to. `stand_ins` are reference answers."""

    definitions: tuple[Definition, ...]
    stand_ins: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        return digest("".join(sorted(d.digest for d in self.definitions)))[:16]

    def run(self) -> dict[str, Any]:
        """Execute the definitions, and nothing else. Returns them by name."""
        found: dict[str, Any] = {}
        namespaces = []
        for definition in self.definitions:
            namespace = {name: found[name] for name in definition.links if name in found}
            namespace["__name__"] = "__main__"
            for piece in definition.pieces:
                piece.run(namespace)
            found[definition.name] = namespace[definition.name]
            namespaces.append(namespace)
        for definition, namespace in zip(self.definitions, namespaces, strict=True):
            namespace.update({name: found[name] for name in definition.links})  # closes cycles
        return found


def stand_in_line(names: tuple[str, ...]) -> str:
    return f"Not answered yet, so the reference stands in: {', '.join(names)}."


def first_line(error: BaseException) -> str:
    """The gist of an exception. Keras wraps the cause in bold, and TensorFlow in node names."""
    text = str(error)
    bold = re.findall(r"\x1b\[1m(.*?)(?:\x1b|\n)", text)
    lines = [line.strip() for line in (bold[-1] if bold else text).splitlines() if line.strip()]
    gist = re.sub(r"\{\{.*?\}\} ?| \[Op:\w+\].*", "", lines[0]) if lines else ""
    return f"{type(error).__name__}: {gist[:300]}".removesuffix(": ")


def own_line(error: BaseException, filename: str = "") -> str:
    """The innermost line of a notebook (or of `filename`) in the traceback, if there is one."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        cell = _CELL_FILE.fullmatch(frame.filename)
        if cell or frame.filename == filename:
            place = f"{cell[1]}, line" if cell else "line"
            return f"{place} {frame.lineno}: {(frame.line or '')[:200]}"
    return ""


def why_slow(what: str, error: BaseException, filename: str = "") -> str:
    line = own_line(error, filename)
    return f"{what} does not compile, so it runs more slowly ({first_line(error)})" + (
        f"\n  {line}" if line else ""
    )
