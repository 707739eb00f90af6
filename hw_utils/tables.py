"""Reads tables as people and spreadsheets save them, and writes them so that Excel opens them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hw_utils.errors import CourseError

MAX_BYTES = 250_000_000  # the longest run that `train` accepts logs half of this
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[-+]?[\d.]+")


def plain(heading: str) -> str:
    return re.sub(r'[\s_"-]', "", unicodedata.normalize("NFKC", heading)).casefold()


@dataclass(frozen=True)
class Table:
    """`rows` are keyed by their line in the file."""

    header: list[str]
    rows: dict[int, list[str]]

    def find(self, name: str) -> int | None:
        return next((i for i, h in enumerate(self.header) if plain(h) == plain(name)), None)


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise CourseError(f"{path} is over {MAX_BYTES // 10**6} MB, which is too large to read.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def read_table(path: Path, headings: Sequence[str], is_log: bool = False) -> Table:
    """Any usual separator, under any title. The header is the first line with two of `headings`.

    A typed row may leave out its last cells. A log's may not, unless a kill cut its last line off.
    """
    lines = read_text(path).split("\n")
    if is_log and not any(lines):
        return Table([], {})
    wanted = set(map(plain, headings))
    try:
        start, separator = next(
            (number, separator)
            for number, line in enumerate(lines[:100])
            for separator in "\t;,| "
            if len(wanted.intersection(map(plain, line.split(separator)))) > 1
        )
    except StopIteration:
        raise CourseError(
            f"{path} has no header with columns like {', '.join(headings[:3])}."
        ) from None

    text = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        found = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise CourseError(f"{path} is not a table: {error}.") from None
    header = found[0][1]
    width = max(i for i, heading in enumerate(header, 1) if heading)
    rows = {}
    for number, row in found[1:]:
        is_short = is_log and len(row) < width
        if not any(row) or row == header or (is_short and number == len(lines)):
            continue
        if is_short or any(row[len(header) :]):
            raise CourseError(f"{path}, line {number}: {len(row)} values under {width} headings.")
        rows[number] = (row + [""] * width)[:width]
    return Table(header[:width], rows)


def as_text(cell: str) -> str:
    """Undoes the apostrophe that `table_bytes` puts before what looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def table_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    """CSV with the mark by which Excel knows UTF-8, and with no cell that it would run."""

    def safe(cell: object) -> str:
        text = f"{cell:g}" if isinstance(cell, float) else str(cell)
        return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text

    file = io.StringIO()
    csv.writer(file).writerows([safe(cell) for cell in row] for row in rows)
    return file.getvalue().encode("utf-8-sig", "replace")
