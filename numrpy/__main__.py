"""`python -m numrpy`."""

import sys

from numrpy.cli import main

__all__: list[str] = []

if __name__ == "__main__":
    sys.exit(main())
