"""Splits a cell into top-level statements, with the names that each binds and uses."""

import ast
import copy
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
MAX_CELL_CHARACTERS = 200_000
_WRAPPING_MAGIC = re.compile(r"\A(\s*)(%%(?:time|capture|prun)\b)")


@dataclass(frozen=True, eq=False)
class Statement:
    """One top-level statement. `text` is its whole cell, as Python."""

    text: str
    node: ast.stmt

    @cached_property
    def _scope(self) -> symtable.SymbolTable:
        source = "from __future__ import annotations\n" + ast.unparse(self.node)
        try:
            return symtable.symtable(source, "cell", "exec")
        except SyntaxError:  # parses, but could never run
            return symtable.symtable("", "cell", "exec")

    @cached_property
    def binds(self) -> frozenset[str]:
        if isinstance(self.node, DEFINITIONS):
            return frozenset([self.node.name])
        if isinstance(self.node, ast.Import | ast.ImportFrom):
            return frozenset(a.asname or a.name.partition(".")[0] for a in self.node.names)
        changed = {
            node.value.id
            for node in ast.walk(self.node)
            if isinstance(node, ast.Subscript)
            and isinstance(node.ctx, ast.Store)
            and isinstance(node.value, ast.Name)
        }
        assigned = {s.get_name() for s in self._scope.get_symbols() if s.is_assigned()}
        return frozenset(changed | assigned)

    @cached_property
    def uses(self) -> frozenset[str]:
        """The global names that it reads, now or when called."""
        names, scopes = set(), [self._scope]
        while scopes:
            scope = scopes.pop()
            scopes += scope.get_children()
            names |= {
                s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()
            }
        return frozenset(names)

    @property
    def source(self) -> tuple[int, str]:
        """Its first line's number, and code that runs alone."""
        if not isinstance(self.node, DEFINITIONS):
            return self.node.lineno, ast.unparse(self.node)
        first = min(node.lineno for node in [self.node, *self.node.decorator_list])
        return first, "\n".join(self.text.split("\n")[first - 1 : self.node.end_lineno])

    def calls(self, function: str) -> list[ast.Call]:
        """Its calls of `function`, bare or as `hw_utils.function`."""
        return [
            node
            for node in ast.walk(self.node)
            if isinstance(node, ast.Call)
            and ast.unparse(node.func) in (function, f"hw_utils.{function}")
        ]


def _parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def _flatten(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """One statement for each imported name, also from inside a top-level `try`, `if` or `with`."""
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                yield single
            continue
        yield node
        if isinstance(node, ast.Try | ast.If | ast.With):
            yield from _flatten(
                [n for n in node.body if isinstance(n, ast.Import | ast.ImportFrom)]
            )


@lru_cache(maxsize=4096)
def parse_cell(source: str) -> tuple[Statement, ...]:
    """The cell's statements, with its line numbers. Raises SyntaxError if it has one."""
    if len(source) > MAX_CELL_CHARACTERS:
        raise SyntaxError(f"a cell of over {MAX_CELL_CHARACTERS:,} characters is not read")
    text = _WRAPPING_MAGIC.sub(r"\1# \2", source)
    try:
        try:
            tree = _parse(text)
        except SyntaxError:
            from IPython.core.inputtransformer2 import TransformerManager

            code = re.sub(r"\A(?:[ \t]*\n)+", "", text)
            dropped = "\n" * (text.count("\n") - code.count("\n"))
            text = dropped + TransformerManager().transform_cell(code)
            tree = _parse(text)
        ast.unparse(tree)  # fails here, and not later, on code that is nested too deeply
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(f"Python cannot parse this cell: {error}") from None
    return tuple(Statement(text, node) for node in _flatten(tree.body))


def _is_filler(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )


def outline(node: ast.stmt) -> list[str]:
    """What a definition does, without its signature, docstrings, comments and TODO `raise`."""
    if isinstance(node, DEFINITIONS):
        return [line for child in node.body for line in outline(child)]
    code = ast.unparse(node)
    return [] if _is_filler(node) or code.startswith("raise NotImplementedError") else [code]
