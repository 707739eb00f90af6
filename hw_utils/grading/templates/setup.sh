#!/usr/bin/env bash
# Gradescope runs this once, as root, to build the image.
set -euo pipefail
root="${AUTOGRADER:-/autograder}"
umask 022

# The user who runs students' code must be able to read this Python, so none under /root will do.
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
unset UV_INTERNAL__PARENT_INTERPRETER UV_PYTHON VIRTUAL_ENV
export UV_PYTHON_INSTALL_DIR="$root/python"
python3 -m pip --version >/dev/null 2>&1 || { apt-get update && apt-get install -y python3-pip; }
python3 -m pip install --quiet --target "$root/uv" uv
cd "$root/source/course"
"$root/uv/bin/uv" sync --link-mode copy
chmod -R a+rX .
chmod a+x "$root" "$root/source"
chmod -R go-rwx solutions hw_utils/checks/lessons
