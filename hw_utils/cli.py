"""The `cs294` command: parses arguments, and calls the rest. Each command imports what it needs."""

import argparse
import gc
import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hw_utils.course.answers import WORK, Answers, default_folder
from hw_utils.errors import CourseError

if TYPE_CHECKING:
    from hw_utils.training.results import Experiment

Args = argparse.Namespace


def _lab(args: Args) -> int:
    from jupyterlab.labapp import LabApp

    from hw_utils.course.copies import copy_missing

    copied = copy_missing(WORK)
    print(f"Copied {len(copied)} notebooks into {WORK}. Your own are never replaced.", flush=True)
    # Kernels, and `cs294` in JupyterLab's terminal, must come from this environment.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    as_root = ["--allow-root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    LabApp.launch_instance([f"--ServerApp.root_dir={WORK.resolve()}", *as_root, *args.extra])
    return 0


def _check(args: Args) -> int:
    from hw_utils.checks.saved import check_path, table

    verdicts = list(check_path(args.path or default_folder()))
    print(json.dumps([asdict(v) for v in verdicts], indent=1) if args.json else table(verdicts))
    return int(any(verdict.status != "passed" for verdict in verdicts))


def _answers(args: Args) -> Answers:
    answers = Answers.read(args.answers or default_folder())
    if args.answers and not answers.scripts:
        raise CourseError(f"{args.answers} holds no notebooks.")
    return answers


def _probe(args: Args) -> int:
    from hw_utils.checks.probes import run_probes

    for line in run_probes(_answers(args)):
        print(line, flush=True)
    return 0


def _run(args: Args, is_sweep: bool) -> "list[Experiment]":
    from hw_utils.training.experiments import grid, run_experiments
    from hw_utils.training.settings import SETTINGS

    values = {name: value for name, value in vars(args).items() if name in SETTINGS}
    if values.get("ep_len") == -1:
        del values["ep_len"]
    groups = grid(args.env_name, {}, args.n_experiments, values)
    return run_experiments(groups, _answers(args), args.jobs, is_sweep, vars(args).get("cluster"))


def _train(args: Args) -> int:
    from hw_utils.training.references import compare, reference_for

    [experiment] = _run(args, is_sweep=False)
    scores = ", ".join(f"{score:.1f}" for score in experiment.final)
    print(f"Average return over the last ten iterations, for each seed: {scores}")
    if standard := reference_for(experiment):
        print(compare(experiment, standard))
    print(f"Logs{' and animations' if 'render' in args else ''} are in {experiment.folder}")
    return 0


def _sweep(args: Args) -> int:
    from hw_utils.display.canvas import for_command
    from hw_utils.display.curves import credit_stand_ins, draw_heat

    with for_command(args.output, (10, 4)) as figure:
        experiments = _run(args, is_sweep=True)
        for ax, best in zip(figure.subplots(1, 2), (True, False), strict=True):
            draw_heat(ax, experiments, best)
        figure.suptitle(f"Average return on {args.env_name}")
        credit_stand_ins(figure, experiments)
    return 0


def _plot(args: Args) -> int:
    from hw_utils.training.results import read_experiments

    experiments = [found for folder in args.logdir for found in read_experiments(folder)]

    from hw_utils.display.curves import plot

    plot(experiments, args.legend, args.value, args.output)
    return 0


def _compare(args: Args) -> int:
    from hw_utils.display.canvas import for_command
    from hw_utils.display.curves import credit_stand_ins, draw_over_reference
    from hw_utils.training.references import compare, require_reference
    from hw_utils.training.results import read_experiment

    experiment = read_experiment(args.logdir)
    standard = require_reference(experiment)
    verdict = compare(experiment, standard)
    print(verdict)
    with for_command(args.output, (8, 4.5)) as figure:
        draw_over_reference(figure.subplots(), experiment, standard)
        figure.suptitle(f"{standard.name}: {verdict.headline}")
        credit_stand_ins(figure, [experiment])
    return 0


def _replay(args: Args) -> int:
    from hw_utils.display.animation import play
    from hw_utils.training.replay import film_run
    from hw_utils.training.results import read_experiment
    from hw_utils.training.settings import require_in_range

    require_in_range("seed", args.seed)
    run = read_experiment(args.logdir).best
    movie = film_run(run, _answers(args), args.seed)
    output = (run.folder or Path()) / f"replay_{args.seed}.png"
    output.write_bytes(movie.png())
    print(f"Return {movie.episode_return:.1f}. Open {output} in a browser to watch.")
    play(movie)
    return 0


def _reference(args: Args) -> int:
    from hw_utils.training.references import STORE, regenerate

    regenerate(args.pattern, args.jobs, args.cluster)
    print(f"Stored in {STORE}")
    return 0


def _release(args: Args) -> int:
    from hw_utils.course.copies import release, stale
    from hw_utils.course.lessons import NOTEBOOKS

    if not args.check:
        print(f"Wrote {len(release())} notebooks into {NOTEBOOKS}")
    elif names := stale():
        raise CourseError(
            f"Not what solutions/ generates: {', '.join(names)}. Run `cs294 release`."
        )
    return 0


def _training_flags(parser: argparse.ArgumentParser, is_sweep: bool) -> None:
    """The homework's flags. Their defaults are those of `Settings`."""
    many: dict[str, Any] = {"nargs": "+"} if is_sweep else {}

    def flag(*names: str, help: str, **options: Any) -> None:
        parser.add_argument(*names, default=argparse.SUPPRESS, help=help, **options)

    parser.add_argument("env_name", metavar="ENV", help="a Gymnasium id, such as CartPole-v0")
    flag("--exp_name", help="starts the log folder's name (vpg)")
    flag("-n", "--n_iter", type=int, help="iterations (100)")
    flag("-b", "--batch_size", type=int, help="a batch has more steps than this (1000)", **many)
    flag("-lr", "--learning_rate", type=float, help="for Adam (0.005)", **many)
    flag("-ep", "--ep_len", type=float, help="most steps in an episode (-1: the environment's own)")
    flag("--discount", type=float, help="gamma (1.0)")
    flag("-rtg", "--reward_to_go", action="store_true", help="use rewards-to-go")
    flag(
        "-dna",
        "--dont_normalize_advantages",
        dest="normalize_advantages",
        action="store_false",
        help="leave the advantages as they are",
    )
    flag("-bl", "--nn_baseline", action="store_true", help="subtract a learned baseline")
    flag("-l", "--n_layers", type=int, help="hidden layers (2)")
    flag("-s", "--size", type=int, help="units in each (64)")
    flag("--seed", type=int, help="of the first run (1); run e has seed + 10e")
    parser.add_argument("-e", "--n_experiments", type=int, default=1, help="seeds to run (1)")
    parser.add_argument("--algo", choices=["pg"], default="pg", help="policy gradient")
    if not is_sweep:
        flag("--render", action="store_true", help="animate an episode every tenth iteration")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cs294", description="A hands-on course on policy gradients.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    shared: dict[str, dict[str, Any]] = {
        "--answers": {"type": Path, "metavar": "DIR", "help": "your notebooks (./work)"},
        "--jobs": {"type": int, "metavar": "N", "help": "processes (as cores and memory allow)"},
        "--cluster": {"metavar": "ADDRESS", "help": "of a Dask scheduler to run on"},
        "--output": {"type": Path, "metavar": "FILE", "help": "a .png, .svg or .pdf to write"},
    }

    def command(run: Callable[[Args], int], about: str, *options: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__[1:], help=about, description=about)
        sub.set_defaults(run=run)
        for option in options:
            sub.add_argument(option, **shared[option])
        return sub

    command(_lab, "open your notebooks in JupyterLab, which gets any further options")
    check = command(_check, "check your saved answers")
    check.add_argument("path", type=Path, nargs="?", help="a notebook or a folder (./work)")
    check.add_argument("--json", action="store_true", help="print a list for programs")
    _training_flags(command(_train, "train with your answers", "--answers", "--jobs"), False)
    _training_flags(command(_sweep, "train a grid of -b by -lr, and draw it", *shared), True)
    plot = command(_plot, "draw learning curves", "--output")
    plot.add_argument("logdir", type=Path, nargs="+")
    plot.add_argument("--legend", nargs="+", help="a name for each experiment")
    plot.add_argument("--value", nargs="+", default=["AverageReturn"], help="columns of the log")
    compare = command(_compare, "draw a run over the reference for its settings", "--output")
    compare.add_argument("logdir", type=Path)
    command(_probe, "train on tiny environments, to find the part at fault", "--answers")
    replay = command(_replay, "watch a trained policy", "--answers")
    replay.add_argument(
        "logdir", type=Path, help="a seed's folder, or an experiment's for its best seed"
    )
    replay.add_argument("--seed", type=int, default=0, help="of the episode (0)")
    release = command(_release, "for authors: generate notebooks/ from solutions/")
    release.add_argument("--check", action="store_true", help="only fail if they differ")
    reference = command(
        _reference, "for authors: run the reference runs anew", "--jobs", "--cluster"
    )
    reference.add_argument("pattern", nargs="?", default="*", help="their names, such as 'lb_*'")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args, extra = parser.parse_known_args(argv)
    if extra and args.run is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    args.extra = extra
    try:
        return int(args.run(args))
    except CourseError as error:
        print(error, file=sys.stderr)
    except OSError as error:
        print(f"{error.filename or 'cs294'}: {error.strerror or error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped. What was logged so far is kept.", file=sys.stderr)
        return 130
    finally:
        gc.freeze()  # or Python spends a second at exit, collecting TensorFlow's objects
    return 1
