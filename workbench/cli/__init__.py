"""The `anewb` command. Each module holds one command, imported only when it runs."""
