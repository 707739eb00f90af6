import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from hw_utils.cli import main

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CS294_DATA")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def verdicts(self):
        return {verdict["exercise"]: verdict for verdict in json.loads(self.out)}


@pytest.fixture
def cs294(capsys):
    """Runs the command in this process: words in one string, then any further arguments."""

    def run(words, *more):
        capsys.readouterr()
        try:
            code = main([*words.split(), *map(str, more)])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run
