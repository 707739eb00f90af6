"""Lists the files in folders and zips, within limits. Nothing is ever unpacked to disk."""

import io
import lzma
import os
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from hw_utils.errors import CourseError

MAX_EXPORT_FILES = 1_000_000
# For one student. A zip of a whole project, with its .venv, fits.
MAX_ZIP_BYTES, MAX_UNPACKED_BYTES, MAX_FILES, MAX_DEPTH = 1_000_000_000, 4_000_000_000, 100_000, 3
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    EOFError,
    OSError,
    ValueError,
)


@dataclass(frozen=True)
class File:
    """`refused` says why it will not be read."""

    parts: tuple[str, ...]
    size: int
    open: Callable[[], IO[bytes]]
    refused: str = ""

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.parts[-1])[1].lower()

    def read(self) -> bytes:
        try:
            with self.open() as file:
                return file.read(self.size)
        except _DAMAGE as error:
            raise CourseError(f"{self.name} is damaged or needs a password: {error}") from None


def _parts(name: str) -> tuple[str, ...]:
    text = unicodedata.normalize("NFC", name).encode(errors="replace").decode()
    return tuple(part for part in re.split(r"[/\\]", text) if part not in ("", ".")) or ("?",)


def _members(name: object, source: Path | IO[bytes]) -> list[File]:
    try:
        try:  # macOS writes UTF-8 names without saying so
            archive = zipfile.ZipFile(source, metadata_encoding="utf-8")
        except UnicodeDecodeError:
            archive = zipfile.ZipFile(source)
    except _DAMAGE:
        raise CourseError(f"{name} is not a zip that can be read.") from None
    files = []
    for member in archive.infolist():
        parts = _parts(member.filename)
        leaves = ".." in parts or re.match(r"[/\\]|[A-Za-z]:[/\\]", member.filename)
        refused = "its path leaves the folder" if leaves else ""
        if not member.is_dir():
            files.append(File(parts, member.file_size, partial(archive.open, member), refused))
    return files


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _walk(folder: Path) -> Iterator[File]:
    for home, folders, names in os.walk(folder):
        for path in (Path(home, name) for name in folders + names):
            parts, opener = _parts(str(path.relative_to(folder))), partial(_open, path)
            if path.is_symlink():
                yield File(parts, 0, opener, "it is a link, and links are not followed")
            elif path.is_file():
                yield File(parts, path.stat().st_size, opener)


def list_export(source: Path) -> list[File]:
    if not source.exists():
        raise CourseError(f"There is no folder or zip at {source}.")
    files = list(_walk(source)) if source.is_dir() else _members(source, source)
    if len(files) > MAX_EXPORT_FILES:
        raise CourseError(f"{source} has over {MAX_EXPORT_FILES:,} files. Grade it in parts.")
    return sorted(files, key=lambda file: file.parts)


def unzipped(files: Iterable[File], wanted: Callable[[File], bool]) -> Iterator[File]:
    """One student's files, with each wanted zip replaced by what it holds, or else refused."""
    count = size = 0

    def expand(file: File, depth: int) -> Iterator[File]:
        nonlocal count, size
        if file.suffix != ".zip" or file.refused or not wanted(file):
            yield file
            return
        try:
            if depth > MAX_DEPTH:
                raise CourseError(f"zips are nested more than {MAX_DEPTH} deep")
            if file.size > MAX_ZIP_BYTES:
                raise CourseError(f"it is over {MAX_ZIP_BYTES / 1e9:g} GB")
            members = _members("it", io.BytesIO(file.read()))
            if count + len(members) > MAX_FILES:
                raise CourseError(f"it takes the submission past {MAX_FILES:,} files")
            if size + sum(member.size for member in members) > MAX_UNPACKED_BYTES:
                raise CourseError(f"it unpacks to over {MAX_UNPACKED_BYTES / 1e9:g} GB")
            for member in members:
                if member.refused:
                    raise CourseError(f"the path of {member.name} leaves the folder")
        except CourseError as error:
            yield replace(file, refused=str(error).rstrip("."))
            return
        count, size = count + len(members), size + sum(member.size for member in members)
        for member in members:
            yield from expand(replace(member, parts=file.parts + member.parts), depth + 1)

    for file in files:
        yield from expand(file, 1)
