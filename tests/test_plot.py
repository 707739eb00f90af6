"""`cs294 plot`, on logs as training writes them and as people save them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hw_utils.training.results import read_experiment

ROWS = [
    ["Time", "Iteration", "AverageReturn", "Extra"],
    ["0.5", "0", "17.25", "a"],
    ["1.5", "1", "-3.5", "b"],
]


def write_run(folder, rows=ROWS, text=None, **params):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "log.txt").write_bytes(
        (text or "".join("\t".join(r) + "\n" for r in rows)).encode()
    )
    if params:
        Path(folder, "params.json").write_text(json.dumps(params))


@given(
    separator=st.sampled_from(["\t", ",", ";", "  ", ", "]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    before=st.sampled_from(["", "\ufeff", "My CartPole run\n\n"]),
    after=st.sampled_from(["", "\n", "\n\n\n", "\n2.5"]),
    case=st.sampled_from([str, str.lower, str.upper]),
    quote=st.sampled_from(["", '"']),
    commas=st.booleans(),
)
def test_a_log_reads_the_same_however_it_was_saved(
    separator, ending, before, after, case, quote, commas
):
    point = "," if commas and "," not in separator else "."
    lines = [
        separator.join(quote + case(c).replace(".", point) + quote for c in row) for row in ROWS
    ]
    write_run("run/1", text=before + ending.join(lines) + after)
    assert read_experiment(Path("run")).returns.tolist() == [[17.25, -3.5]]


def test_experiments_that_share_a_name_stay_apart_and_names_stay_text(cs294):
    write_run("data/a/1", exp_name="hc", reward_to_go=True)
    write_run("data/a/11", ROWS[:2], exp_name="hc", reward_to_go=True)  # stopped early
    write_run("data/a/21", ROWS[:1], exp_name="hc", reward_to_go=True)  # never began
    write_run("data/b/1", exp_name="hc", reward_to_go=False)
    write_run("data/_$\\nonsense$/1")
    assert cs294("plot data --value AverageReturn Time --output out/a.svg").code == 0
    drawn = Path("out/a.svg").read_text(encoding="utf-8")
    assert all(text in drawn for text in ("hc rtg=True", "hc rtg=False", "_$\\nonsense$", "Time"))
    cs294("plot data/a data/b/1 --legend first second --output a.svg")
    assert "second" in Path("a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        ("nowhere", None, "no folder nowhere"),
        ("run --value Return", None, "no column 'Return'. It has: Time"),
        ("run --value Extra", None, "column Extra"),
        ("run --legend a b", None, "2 names, for 1"),
        ("run --output a.txt", None, "a.txt"),
        ("run", "Iteration\tAverageReturn\n", "no log.txt with a finished iteration"),
        ("run", "AverageReturn;TimestepsSoFar\n1,5;1.023\n", "1.023 without thousands"),
        ("run", "hello\n", "no header"),
        ("run", "Iteration\tAverageReturn\n0\n1\t2\n", "line 2"),
        ("run", "Iteration\tAverageReturn\n0\t1,000\n", "is the comma in 1,000 a decimal point"),
    ],
)
def test_bad_input_is_named(cs294, words, text, cause):
    write_run("run/1", text=text)
    result = cs294(f"plot --output a.png {words}")
    assert result.code == 1 and cause in result.err
    assert not list(Path().glob("a.*"))


def test_plotting_and_help_do_not_import_tensorflow_or_overwrite_a_picture(monkeypatch):
    write_run("run/1")
    Path("plot.png").write_text("mine")
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = (
        "import sys, contextlib; from hw_utils.cli import main; main(['plot', 'run'])\n"
        "with contextlib.suppress(SystemExit): main(['--help'])\n"
        "sys.exit('tensorflow' in sys.modules)"
    )
    assert "Wrote plot-2.png" in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert Path("plot.png").read_text() == "mine"
