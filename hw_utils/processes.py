"""Holds child processes to limits, and keeps them from outliving their parent."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import psutil

from hw_utils.errors import CourseError


def end_with(parent_pid: int) -> None:
    """Make this process leave Ctrl-C to its parent, and exit once that is gone, however it went."""

    def watch() -> None:
        try:
            parent = psutil.Process(parent_pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class Stopped(CourseError):
    """A student's code took its process down, or had to be stopped. `kind` is the mistake's id."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(frozen=True)
class Limits:
    """For a process and its descendants together. Processor time, so that load changes no mark."""

    seconds: float
    gigabytes: float
    processes: int = 16


def _family(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def _usage(family: list[psutil.Process]) -> tuple[float, int]:
    seconds, memory = 0.0, 0
    for process in family:
        with suppress(psutil.Error):
            seconds += sum(process.cpu_times()[:2])
            memory += process.memory_info().rss
    return seconds, memory


def supervise(pid: int, finished: Callable[[float], bool], limits: Limits) -> None:
    """Wait until `finished(timeout)`, and raise as soon as a limit is passed."""
    started, before = time.monotonic(), None
    while not finished(0.1):
        family = _family(pid)
        seconds, memory = _usage(family)
        before = seconds if before is None else before
        if len(family) > limits.processes:
            raise Stopped("too-many-processes", f"it started over {limits.processes} processes.")
        if memory > limits.gigabytes * 1e9:
            raise Stopped("too-much-memory", f"it used over {limits.gigabytes:g} GB of memory.")
        if max(seconds - before, (time.monotonic() - started) / 3) > limits.seconds:
            message = (
                f"it was still running after {limits.seconds:g} seconds. Does a loop never end?"
            )
            raise Stopped("too-slow", message)


def kill(process: "subprocess.Popen[bytes]") -> None:
    """With all its descendants."""
    for member in _family(process.pid) if process.poll() is None else []:
        with suppress(psutil.Error):
            member.kill()
    process.wait()
