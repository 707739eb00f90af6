"""A notebook's code in order, and what one of its definitions needs from the rest."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hw_utils.course.files import read_notebook
from hw_utils.course.program import Definition, Piece
from hw_utils.course.statements import DEFINITIONS, Statement, parse_cell

# A constant may call into these, and nothing else: anything more could train, read or draw.
_PURE_MODULES = {"math", "numpy", "scipy", "tensorflow", "keras", "functools", "operator"}
_PURE_BUILTINS = {"abs", "dict", "float", "int", "len", "list", "max", "min", "range", "tuple"}
_IMPURE = re.compile(r"random|load|fromfile|Variable|layers|Sequential|Model|optimizers|Session")


@dataclass
class Script:
    """The statements of one notebook, or (`live`) of the cells that a kernel has run."""

    name: str
    live: bool = False
    rank: int = 0  # where two notebooks answer one exercise, the higher counts
    statements: list[Statement] = field(default_factory=list)
    cell_numbers: list[int] = field(default_factory=list)
    bindings: dict[str, list[int]] = field(default_factory=dict)
    checked: dict[str, int] = field(default_factory=dict)  # position of the last `check(name)`
    broken: dict[str, str] = field(default_factory=dict)  # syntax errors, by the name they hit

    @classmethod
    def from_cells(cls, name: str, cells: Iterable[str], live: bool = False) -> "Script":
        script = cls(name, live)
        for number, source in enumerate(cells, 1):
            try:
                for statement in parse_cell(source):
                    script._append(statement, number)
            except SyntaxError as error:
                where = f"{name}, cell {number}, line {error.lineno or 1}"
                problem = f"{error.msg} in {where}:\n  {(error.text or '').strip()[:200]}"
                for defined in re.findall(r"^[ \t]*(?:def|class) +(\w+)", source, re.MULTILINE):
                    script.broken[defined] = problem
        return script

    @classmethod
    def of(cls, name: str, notebook: dict[str, Any]) -> "Script":
        cells = notebook["cells"]
        return cls.from_cells(
            name, (c["source"] if c["cell_type"] == "code" else "" for c in cells)
        )

    @classmethod
    def read(cls, path: Path) -> "Script":
        return cls.of(path.name, read_notebook(path))

    def _append(self, statement: Statement, cell_number: int) -> None:
        position = len(self.statements)
        self.statements.append(statement)
        self.cell_numbers.append(cell_number)
        for name in statement.binds:
            self.bindings.setdefault(name, []).append(position)
        if isinstance(statement.node, ast.Expr):
            for call in statement.calls("check"):
                self.checked.update({ast.unparse(arg): position for arg in call.args})

    @property
    def defined(self) -> list[str]:
        """Its top-level functions and classes, in order."""
        names = (s.node.name for s in self.statements if isinstance(s.node, DEFINITIONS))
        return list(dict.fromkeys(names))

    def definitions(self, name: str) -> list[int]:
        """Where `name` becomes a function or class, also by `name = lambda ...` or a wrapping."""
        return [p for p in self.bindings.get(name, []) if self._is_callable(p)]

    def _is_callable(self, position: int) -> bool:
        match self.statements[position].node:
            case ast.FunctionDef() | ast.ClassDef() | ast.Assign(value=ast.Lambda()):
                return True
            case (
                ast.Assign(value=ast.Name(id=other))
                | ast.Assign(value=ast.Call(args=[ast.Name(id=other), *_]))
            ):
                earlier = self._binding(other, position)
                is_wrapped = earlier is not None and earlier < position
                return (
                    is_wrapped and self._is_callable(earlier or 0) and self._is_constant(position)
                )
        return False

    def _binding(self, name: str, before: int) -> int | None:
        """The last statement before `before` that binds `name`, or else the first after it."""
        positions = self.bindings.get(name, [])
        earlier = [p for p in positions if p < before]
        if earlier:
            return earlier[-1]
        return positions[0] if positions and not hasattr(builtins, name) else None

    def _is_pure(self, function: ast.expr, position: int) -> bool:
        dotted = ast.unparse(function)
        if isinstance(function, ast.Attribute) and isinstance(function.value, ast.Call):
            return not _IMPURE.search(dotted)  # a method of a result, whose own call is judged too
        root = dotted.partition(".")[0]
        source = self._binding(root, position)
        if source is None and not hasattr(builtins, root):
            source = self._binding("*", position)
        if source is None:
            return root in _PURE_BUILTINS
        match self.statements[source].node:
            case ast.Import(names=[ast.alias(name=module)]) | ast.ImportFrom(module=str(module)):
                return module.partition(".")[0] in _PURE_MODULES and not _IMPURE.search(
                    module + dotted
                )
        return False

    def _is_constant(self, position: int) -> bool:
        node = self.statements[position].node
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            return False
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if not all(isinstance(target, ast.Name | ast.Tuple) for target in targets):
            return False
        calls = (n for n in ast.walk(node.value) if isinstance(n, ast.Call))
        return isinstance(node.value, ast.Lambda) or all(
            self._is_pure(call.func, position) for call in calls
        )

    def _horizon(self, name: str, position: int) -> int:
        """Where the definition's globals are read: at its check, or else at its cell's end."""
        if self.live:
            return len(self.statements)
        cell = self.cell_numbers[position]
        end = sum(number <= cell for number in self.cell_numbers)
        return max(end, self.checked.get(name, 0))

    def extract(self, name: str, position: int, exercises: Collection[str]) -> Definition:
        """The definition at `position`, with the imports, helpers and constants that it uses."""
        horizon = self._horizon(name, position)
        carried, links, missing, unbound = {position}, set(), set(), set()
        pending = [position]
        while pending:
            user = pending.pop()
            node = self.statements[user].node
            deferred = isinstance(node, DEFINITIONS) or isinstance(
                getattr(node, "value", None), ast.Lambda
            )
            for used in self.statements[user].uses:
                if used == name and deferred:
                    continue
                source = self._binding(used, horizon if deferred else user)
                if used != name and (used in exercises or self._is_loaded(used, source)):
                    links.add(used)
                elif source is None:
                    carried.update(self.bindings.get("*", []))
                    unbound.add(used)
                elif not self._is_carried(source):
                    missing.add(used)
                elif source not in carried:
                    carried.update(self._imports_of(used, source), [source])
                    pending.append(source)
        pieces = tuple(self._piece(p) for p in sorted(carried))
        return Definition(
            name, pieces, *(tuple(sorted(names)) for names in (links, missing, unbound))
        )

    def supply(self, definition: Definition) -> Definition:
        """Give a student's definition what this lesson provides, where those cells were deleted."""
        wanted = {
            name: self.bindings[name][0] for name in definition.unbound if name in self.bindings
        }
        imports = [self._piece(p) for p in sorted(wanted.values()) if self._is_import(p)]
        given = [n for n, p in wanted.items() if n in self.defined or self._is_loaded(n, p)]
        return replace(
            definition, pieces=(*imports, *definition.pieces), links=(*definition.links, *given)
        )

    def _is_import(self, position: int) -> bool:
        return isinstance(self.statements[position].node, ast.Import | ast.ImportFrom)

    def _is_carried(self, position: int) -> bool:
        is_definition = isinstance(self.statements[position].node, DEFINITIONS)
        return is_definition or self._is_import(position) or self._is_constant(position)

    def _imports_of(self, name: str, source: int) -> list[int]:
        """`import scipy.signal` and `import scipy.stats` both bind `scipy`, and both may matter."""
        dotted = f"import {name}."
        return [
            p
            for p in self.bindings[name]
            if p < source and self._is_import(p) and self.statements[p].source[1].startswith(dotted)
        ]

    def _is_loaded(self, name: str, position: int | None) -> bool:
        if position is None or not isinstance(self.statements[position].node, ast.Assign):
            return False
        calls = self.statements[position].calls("load")
        return any(getattr(arg, "value", None) == name for call in calls for arg in call.args)

    def _piece(self, position: int) -> Piece:
        statement = self.statements[position]
        cell = f"{self.name}, cell {self.cell_numbers[position]}"
        return Piece(self.name if self.live else cell, statement.text, *statement.source)
