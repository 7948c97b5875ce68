"""`python -m workbench`, the same as `anewb`."""

import sys

from workbench.cli.main import main

if not sys.flags.safe_path:
    del sys.path[0]  # the working directory, which may hold anyone's files: nothing is imported from there
main()
