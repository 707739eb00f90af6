"""Runs answers in another process, so that an endless loop or a crash costs one exercise."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, Self

import cloudpickle

from hw_utils.checks.exercise import Trial
from hw_utils.course.program import Program
from hw_utils.errors import CourseError
from hw_utils.processes import Limits, Stopped, kill, supervise

SECONDS = 10  # for one exercise; a right answer needs under one
GIGABYTES = 3.0
_START_SECONDS = 100
_MAX_REPLY_BYTES = 20_000_000

Launch = Callable[..., "subprocess.Popen[bytes]"]  # like Popen, in some kind of confinement


class Observer:
    """With `preload`, its process imports TensorFlow at once, while the caller does."""

    def __init__(self, launch: Launch | None = None, preload: bool = False) -> None:
        self._launch, self._preload = launch, preload
        self._pipes = ThreadPoolExecutor(1)
        self._process: Any = self._start() if preload else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._pipes.shutdown(wait=False)

    def _start(self) -> "subprocess.Popen[bytes]":
        parent = 0 if self._launch else os.getpid()
        # -P: a student's `random.py` in the working folder must not stand in for Python's.
        command = [
            sys.executable,
            "-P",
            "-m",
            "hw_utils.checks.worker",
            str(parent),
            str(self._preload),
        ]
        launch = self._launch or subprocess.Popen
        return launch(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def _stop(self) -> None:
        if self._process:
            kill(self._process)
            with suppress(OSError):
                self._process.stdin.close()
            self._process = None

    def _exchange(self, request: bytes, seconds: float) -> Any:
        process = self._process

        def talk() -> Any:
            process.stdin.write(request)
            process.stdin.flush()
            return dict(json.loads(process.stdout.readline(_MAX_REPLY_BYTES)))

        reply = self._pipes.submit(talk)
        try:
            supervise(
                process.pid, lambda t: bool(wait([reply], t).done), Limits(seconds, GIGABYTES)
            )
            return reply.result()
        except (OSError, ValueError, TypeError, RecursionError):
            self._stop()
            raise Stopped("crashed", "it ended or crashed Python.") from None
        except Stopped:
            self._stop()
            raise

    def observe(self, name: str, program: Program, trial: Trial) -> dict[str, Any]:
        request = cloudpickle.dumps((name, program, trial))
        for _ in range(2):  # an earlier answer may have left its process broken
            self._process = self._process or self._start()
            with suppress(Stopped):
                self._exchange(request, _START_SECONDS)
                break
        else:
            raise CourseError("The process that runs the answers does not start.")
        report: dict[str, Any] = self._exchange(b"", SECONDS)
        return report
