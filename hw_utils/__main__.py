"""`python -m hw_utils` is the `cs294` command."""

import sys

from hw_utils.cli import main

if __name__ == "__main__":
    sys.exit(main())
