"""Reads the answers under `tests/answers`, each headed `# === exercise | verdict | what it does`.

The verdict is `right`, the id of the mistake, or `wrong` where the checks have no name for it.
"""

import re
from pathlib import Path
from typing import NamedTuple


class Written(NamedTuple):
    exercise: str
    verdict: str
    about: str
    source: str


def read_answers(path):
    blocks = re.split(
        r"^# === (\w+) \| ([\w-]+) \| (.*)\n", Path(path).read_text("utf-8"), flags=re.M
    )
    return [Written(*blocks[i : i + 4]) for i in range(1, len(blocks), 4)]


WRITTEN = [a for p in sorted(Path(__file__).parent.glob("answers/*.txt")) for a in read_answers(p)]
