"""The process in which saved answers run: pickled requests come in, and JSON lines go out."""

import json
import os
import pickle
import sys

from hw_utils.processes import end_with


def main() -> None:
    end_with(int(sys.argv[1]))
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", buffering=1)
    # An answer's `print` goes nowhere, and its `input` finds nothing to read.
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)

    from hw_utils.checks.lessons import catalog
    from hw_utils.checks.observe import observe, report_error

    exercises = catalog()
    os.dup2(null, 2)  # only now, so that a broken installation can say so
    replies.write("{}\n")
    while requests.peek(1):
        name, program, seed = pickle.load(requests)
        try:
            report = observe(exercises[name], program.run()[name], seed)
        except BaseException as error:
            report = {"cases": [report_error(error)], "parameters": [], "globals": []}
        replies.write(json.dumps(report) + "\n")
    os._exit(0)


if __name__ == "__main__":
    main()
