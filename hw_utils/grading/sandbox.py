"""Where student code runs: under bubblewrap, as another user, or (if asked) unconfined."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hw_utils.course.lessons import PACKAGE, SOLUTIONS
from hw_utils.errors import CourseError

ORACLES = PACKAGE / "checks" / "lessons"
_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_SCRATCH_BYTES = 200_000_000
# Backstops between two looks of `supervise`, which holds the tighter limits.
_RLIMITS = (
    "--data=6000000000",
    f"--fsize={_SCRATCH_BYTES}",
    "--nofile=512",
    "--nproc=1024",
    "--core=0",
)
_HOW_TO_GET = (
    "Install it with `sudo apt install bubblewrap` (0.7 or later). "
    "On Windows grade in WSL2, and on "
    "a Mac in a Linux virtual machine.\nOr pass --no-sandbox, and let students' code read, change "
    "and send anything that you can."
)


def _environment(home: str, project: Path) -> dict[str, str]:
    """Nothing of the instructor's."""
    essential = {"SYSTEMROOT": os.environ["SYSTEMROOT"]} if sys.platform == "win32" else {}
    return essential | {
        **dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR"), home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
        "PYTHONPATH": str(project),
        "PYTHONHASHSEED": "0",
        "OPENBLAS_NUM_THREADS": "1",
        "LANG": "C.UTF-8",
    }


@dataclass(frozen=True)
class Sandbox:
    """Called like `Popen`.

    user:    run as this user, without bubblewrap, where the files' permissions do the confining.
    private: what must stay out of sight, even if it lies in a folder that Python needs.
    """

    confined: bool = True
    user: str | None = None
    private: tuple[Path, ...] = ()

    def _bubblewrap(self, visible: Sequence[Path]) -> list[str]:
        python = {sys.prefix, sys.base_prefix, *(p for p in sys.path if p.endswith("-packages"))}
        python.add(os.path.realpath(sys.base_prefix))  # uv reaches its Pythons through a link
        shown = [*_SYSTEM, *sorted(python), str(PACKAGE), *map(str, visible)]
        words = [
            shutil.which("bwrap") or "bwrap",
            "--unshare-all",
            "--die-with-parent",
            "--new-session",
            "--cap-drop",
            "ALL",
        ]
        words += ["--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp", "--chdir", "/tmp"]
        words += ["--proc", "/proc", "--dev", "/dev"]
        for path in shown:
            words += ["--ro-bind-try", path, path]
        target = os.readlink(sys.executable) if os.path.islink(sys.executable) else ""
        if os.path.isabs(target) and not any(map(Path(target).is_relative_to, shown)):
            words += ["--symlink", os.path.realpath(target), target]
        for secret in (path.resolve() for path in (ORACLES, SOLUTIONS, *self.private)):
            if secret.is_file() and any(map(secret.is_relative_to, shown)):
                words += ["--ro-bind", os.devnull, str(secret)]
            elif any(map(secret.is_relative_to, shown)):
                words += ["--tmpfs", str(secret), "--remount-ro", str(secret)]
        return [*words, "--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]

    def __call__(
        self,
        command: list[str],
        project: Path = PACKAGE.parent,
        visible: Sequence[Path] = (),
        **pipes: Any,
    ) -> "subprocess.Popen[bytes]":
        """`project` holds the `hw_utils` to import."""
        home = "/tmp" if self.confined else tempfile.gettempdir()
        if self.confined or self.user:
            command = ["prlimit", *_RLIMITS, *command]
        if self.confined:
            command = [*self._bubblewrap(visible), *command]
        if self.user:
            import pwd

            pipes |= {
                "user": self.user,
                "group": pwd.getpwnam(self.user).pw_gid,
                "extra_groups": [],
            }
        # In its own session, Ctrl-C does not reach it, and so cannot be taken for its crash.
        environment = _environment(home, project)
        return subprocess.Popen(command, env=environment, cwd=home, start_new_session=True, **pipes)

    def require_working(self) -> None:
        if not self.confined:
            return
        if not shutil.which("bwrap"):
            raise CourseError(
                f"Grading runs students' code under bubblewrap, which is missing. {_HOW_TO_GET}"
            )
        process = self([sys.executable, "-c", "import hw_utils"], stderr=subprocess.PIPE)
        complaint = process.communicate()[1].decode(errors="replace").strip()
        if process.returncode:
            raise CourseError(f"bubblewrap does not work here: {complaint[-300:]}\n{_HOW_TO_GET}")
