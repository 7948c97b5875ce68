"""Why the model stops at a task."""

from decoders.errors import WorkbenchError


class ModelError(WorkbenchError):
    def __init__(self, task: int, field: str, message: str) -> None:
        super().__init__(f"task {task}: {field}: {message}")
        self.task, self.field = task, field


class Hang(ModelError):
    """A setting that is recorded as hanging an M1."""


class BadAccess(ModelError):
    """DMA to a slot with no buffer, or past a buffer's end."""


class NotModelled(ModelError):
    """Something that the chip may well do, but the model does not."""

    def __init__(self, task: int, field: str, what: str) -> None:
        super().__init__(task, field, f"the software model does not cover {what}")
