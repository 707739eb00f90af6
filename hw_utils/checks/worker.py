"""The process in which saved answers run: pickled requests come in, and JSON lines go out."""

import importlib
import json
import os
import pickle
import re
import sys

from hw_utils.checks.observe import observe, report_error


def main(preload: bool) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    # An answer's `print` goes nowhere, and its `input` finds nothing to read.
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(null, descriptor)
    if preload:
        importlib.import_module("tensorflow")
    while requests.peek(1):
        name, program, trial = pickle.load(requests)
        pieces = (piece for definition in program.definitions for piece in definition.pieces)
        if any(re.match(r"(import|from) (tensorflow|keras)", piece.code) for piece in pieces):
            importlib.import_module("tensorflow")
        replies.write("{}\n")  # the answer's time starts now
        try:
            report = observe(trial, program.run()[name])
        except BaseException as error:
            report = {"cases": [report_error(error)], "parameters": [], "globals": []}
        replies.write(json.dumps(report) + "\n")
    os._exit(0)


if __name__ == "__main__":
    if parent := int(sys.argv[1]):  # a sandbox cannot see its parent, and is ended from outside
        from hw_utils.processes import end_with

        end_with(parent)
    main(sys.argv[2] == "True")
