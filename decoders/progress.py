"""How slow work reports progress and is cancelled."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called often with (done, total); a total of 0 means unknown. It raises `Cancelled` to stop the work."""


def no_progress(done: int, total: int) -> None:
    """The `Progress` of work that nobody watches."""
