"""Reads notebook files, and writes files safely."""

import json
from pathlib import Path
from typing import Any

from hw_utils.errors import CourseError

MAX_NOTEBOOK_BYTES = 100_000_000


def require_small(name: object, size: int) -> None:
    if size > MAX_NOTEBOOK_BYTES:
        raise CourseError(f"{name} is over {MAX_NOTEBOOK_BYTES // 10**6} MB. Clear its outputs.")


def parse_notebook(name: object, content: bytes) -> dict[str, Any]:
    """The notebook's JSON, with each cell's source as one string. Ids and metadata may be off."""
    try:
        notebook: dict[str, Any] = json.loads(content)
        for cell in notebook["cells"]:
            cell["cell_type"] = str(cell["cell_type"])
            cell["source"] = "".join(cell.get("source", "")).replace("\r\n", "\n")
    except (ValueError, RecursionError) as error:
        raise CourseError(f"{name} is not a notebook: it is not valid JSON ({error}).") from None
    except (KeyError, TypeError):
        raise CourseError(
            f"{name} is not a notebook: it has no list of cells, each with a type."
        ) from None
    return notebook


def read_notebook(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise CourseError(f"There is no notebook at {path}.")
    require_small(path, path.stat().st_size)
    return parse_notebook(path, path.read_bytes())


def replace_file(path: Path, content: bytes) -> None:
    """All at once, so that a kill leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def notebooks_in(folder: Path) -> list[Path]:
    """The notebooks directly inside `folder`, without hidden ones such as macOS's `._` files."""
    if not folder.is_dir():
        raise CourseError(f"There is no folder {folder}.")
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() == ".ipynb" and path.is_file() and not path.name.startswith(".")
    )
