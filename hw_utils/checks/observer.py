"""Runs answers in another process, so that an endless loop or a crash costs one exercise."""

import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

from hw_utils.course.program import Program
from hw_utils.errors import CourseError

SECONDS = 10  # for one exercise; a right answer needs under one
_START_SECONDS = 300
_MAX_REPLY_BYTES = 20_000_000


class Stopped(CourseError):
    """An answer took its process down, or had to be stopped. `kind` is the mistake's id."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Observer:
    """Starts its process at once, so that it imports TensorFlow while the caller does."""

    def __init__(self) -> None:
        self._reader = ThreadPoolExecutor(1)
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._reader.shutdown()

    def _start(self) -> None:
        # -P: a student's `random.py` in the working folder must not stand in for Python's.
        command = [sys.executable, "-P", "-m", "hw_utils.checks.worker", str(os.getpid())]
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._ready = False

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _reply(self, seconds: float) -> Any:
        line = self._reader.submit(self._process.stdout.readline, _MAX_REPLY_BYTES)
        return json.loads(line.result(seconds))

    def observe(self, name: str, program: Program, seed: int) -> dict[str, Any]:
        if self._process.returncode is not None:
            self._start()
        if not self._ready:
            try:
                self._reply(_START_SECONDS)
            except (TimeoutError, ValueError):
                raise CourseError("The process that runs the answers did not start.") from None
            self._ready = True
        try:
            pickle.dump((name, program, seed), self._process.stdin)
            self._process.stdin.flush()
            return dict(self._reply(SECONDS))
        except TimeoutError:
            self._stop()
            message = (
                f"{name}: it was still running after {SECONDS} seconds. Does a loop never end?"
            )
            raise Stopped("too-slow", message) from None
        except (OSError, ValueError, TypeError):
            self._stop()
            message = f"{name}: it ended or crashed Python. Does it exit, or use up the memory?"
            raise Stopped("crashed", message) from None
