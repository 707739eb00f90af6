"""How each LMS names what it exports. To add one, add a reader to `LAYOUTS`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

import yaml

from hw_utils.errors import CourseError
from hw_utils.grading.archives import File

GRADESCOPE_INDEX = "submission_metadata.yml"


@dataclass(frozen=True)
class Owner:
    """Whose a top-level file or folder is.

    key:   the same for all of one student's, and for nobody else's.
    when:  tells attempts apart.
    order: Canvas numbers single files, and not attempts.
    """

    key: str
    name: str
    id: str = ""
    when: datetime | None = None
    late: bool = False
    order: int = 0


Loose = Mapping[str, File]  # the export's top-level files, by name


def _canvas(entry: str, loose: Loose) -> list[Owner]:
    found = re.fullmatch(r"(anon)_(LATE_)?([^\W_]+)_(?:(LATE)_)?(?:(\d+)_)?.+", entry)
    found = found or re.fullmatch(r"(.+?)_(LATE_)?(\d+)_()(\d+|text|link)[_.].+", entry)
    if not found or entry not in loose:
        return []
    name, late, user, also_late, file_id = found.groups()
    order = int(file_id) if (file_id or "").isdigit() else 0
    name = f"anon_{user}" if name == "anon" else name
    return [Owner(f"{user} {name}", name, user, late=bool(late or also_late), order=order)]


def _moodle(entry: str, loose: Loose) -> list[Owner]:
    found = re.match(r"(.+?)_(\d+)_assignsubmission_", entry)
    if not found:
        return []
    name, participant = found.groups()
    return [
        Owner(participant, f"{name} {participant}" if name == "Participant" else name, participant)
    ]


def _blackboard(entry: str, loose: Loose) -> list[Owner]:
    found = re.match(r"(.+?_([^_]+))_attempt_(\d{4}(?:-\d\d){5})", entry)
    if not found:
        return []
    receipt = loose.get(f"{found[0]}.txt")
    text = receipt.read().decode("utf-8-sig", "replace") if receipt and receipt.size < 1e6 else ""
    named = re.search(r"^Name: *(.+?) *\((\S+)\)\s*$", text, re.MULTILINE)
    name, user = named.groups() if named else (found[2], found[2])
    return [Owner(found[1], name, user, datetime.strptime(found[3], "%Y-%m-%d-%H-%M-%S"))]


def _brightspace(entry: str, loose: Loose) -> list[Owner]:
    found = re.match(
        r"((\d+)-\d+) - (.+?) - (\w{3})\w* (\d+, \d{4}) (\d+)[:_]?(\d\d)\s([AP]M)", entry
    )
    if not found:
        return []
    when = datetime.strptime(" ".join(found.groups()[3:]), "%b %d, %Y %I %M %p")
    return [Owner(f"{found[1]} {found[3]}", found[3], found[2], when)]


@lru_cache(maxsize=1)
def _gradescope_index(file: File) -> dict[str, Any]:
    try:
        return dict(yaml.load(file.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, TypeError, ValueError):
        raise CourseError(f"{GRADESCOPE_INDEX} cannot be read. Export it again.") from None


def _gradescope(entry: str, loose: Loose) -> list[Owner]:
    """Each member of a group gets its submission."""
    if not re.fullmatch(r"submission_\d+", entry):
        return []
    index = _gradescope_index(loose[GRADESCOPE_INDEX]) if GRADESCOPE_INDEX in loose else {}
    about = index.get(entry) or {}
    created = re.sub(r" (?=[-+Z])", "", about.get(":created_at", ""))
    when = datetime.fromisoformat(created) if created else None
    owners = []
    for person in about.get(":submitters") or []:
        sid, email = person.get(":sid", ""), person.get(":email", "")
        owners.append(
            Owner(email or sid or entry, person.get(":name") or email, sid or email, when)
        )
    return owners or [Owner(entry, entry)]


LAYOUTS: list[Callable[[str, Loose], list[Owner]]] = [
    _moodle,
    _blackboard,
    _brightspace,
    _gradescope,
    _canvas,
]


def lms_owners(entry: str, loose: Loose) -> list[Owner]:
    try:
        return next(filter(None, (layout(entry, loose) for layout in LAYOUTS)), [])
    except (ValueError, AttributeError) as error:
        raise CourseError(f"Cannot tell whose {entry} is, or when it came: {error}") from None
