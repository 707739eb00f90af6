"""Keeps worker processes from outliving the command that started them."""

import os
import signal
import threading
import time

import psutil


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
