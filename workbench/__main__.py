"""`python -m workbench` is `anewb`."""

from workbench.cli.main import main

main()
