"""Reads notebook files."""

import json
from pathlib import Path
from typing import Any

from hw_utils.errors import CourseError

MAX_NOTEBOOK_BYTES = 100_000_000


def read_notebook(path: Path) -> dict[str, Any]:
    """The notebook's JSON, with each cell's source as one string. Ids and metadata may be off."""
    if not path.is_file():
        raise CourseError(f"There is no notebook at {path}.")
    if path.stat().st_size > MAX_NOTEBOOK_BYTES:
        raise CourseError(f"{path} is over {MAX_NOTEBOOK_BYTES // 10**6} MB. Clear its outputs.")
    try:
        notebook: dict[str, Any] = json.loads(path.read_bytes())
        for cell in notebook["cells"]:
            cell["cell_type"] = str(cell["cell_type"])
            cell["source"] = "".join(cell.get("source", "")).replace("\r\n", "\n")
    except (ValueError, RecursionError) as error:
        raise CourseError(f"{path} is not a notebook: it is not valid JSON ({error}).") from None
    except (KeyError, TypeError):
        raise CourseError(f"{path} is not a notebook: it has no list of cells.") from None
    return notebook


def notebooks_in(folder: Path) -> list[Path]:
    """The notebooks directly inside `folder`, without hidden ones such as macOS's `._` files."""
    if not folder.is_dir():
        raise CourseError(f"There is no folder {folder}.")
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() == ".ipynb" and path.is_file() and not path.name.startswith(".")
    )
