"""The synthetic samples that the window offers and `anewb demo` writes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from decoders.errors import WorkbenchError
from decoders.progress import Progress, no_progress
from workbench.files import keep_as_capture, write_file


@dataclass(frozen=True)
class Sample:
    file_name: str
    title: str
    description: str
    build: Callable[[], bytes]

    def write(self, folder: Path) -> Path:
        """Write it into `folder`, unless it is there. Another file of its name is never replaced."""
        path, data = folder / self.file_name, self.build()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise WorkbenchError(f"cannot make the folder {folder}: {error.strerror}") from error
        if not path.exists():
            write_file(path, data)
            keep_as_capture(path)
        elif not path.is_file() or path.stat().st_size != len(data) or path.read_bytes() != data:
            raise WorkbenchError(f"{path} exists and is not this sample: move it, or choose another folder")
        return path


def _program(make: Callable[[ModuleType], bytes]) -> Callable[[], bytes]:
    """The builder is imported only when a sample is made."""

    def build() -> bytes:
        from decoders.building import samples

        return make(samples)

    return build


def _driver_log() -> bytes:
    from captures.trace.synthetic import driver_log

    return driver_log().encode()


SAMPLES = (
    Sample(
        "add.hwx", "Add", "Adds two vectors. Change its operation and replay it.", _program(lambda s: s.add())
    ),
    Sample(
        "multiply.hwx", "Multiply", "The same task with one bit changed.", _program(lambda s: s.multiply())
    ),
    Sample("relu.hwx", "ReLU", "One row through the neural cores.", _program(lambda s: s.relu())),
    Sample(
        "sigmoid.hwx", "Sigmoid", "A lookup table whose curve you can edit.", _program(lambda s: s.sigmoid())
    ),
    Sample(
        "edges.hwx",
        "Edge filter",
        "A 3x3 filter: edit a weight and watch the picture.",
        _program(lambda s: s.edges()),
    ),
    Sample(
        "matvec.hwx",
        "Matrix × vector",
        "A 64-point cosine transform on 16 cores.",
        _program(lambda s: s.matvec()),
    ),
    Sample(
        "chain.hwx", "Chain of tasks", "Five tasks that sharpen a picture.", _program(lambda s: s.chain())
    ),
    Sample(
        "cnn-layer.hwx",
        "CNN layer",
        "Work that suits the ANE: see its roofline.",
        _program(lambda s: s.cnn_layer()),
    ),
    Sample(
        "transformer-token.hwx",
        "Transformer token",
        "Work that starves it: each weight is used once.",
        _program(lambda s: s.transformer_token()),
    ),
    Sample(
        "softmax.hwx",
        "Softmax",
        "Five tasks that are one layer: see Explain.",
        _program(lambda s: s.softmax()),
    ),
    Sample(
        "attention.hwx",
        "Attention",
        "One head on 16 tokens, with a layer norm.",
        _program(lambda s: s.attention()),
    ),
    Sample("driver.log", "Driver trace", "The Linux driver's register accesses.", _driver_log),
)


def write_samples(folder: str | Path, progress: Progress = no_progress) -> list[Path]:
    paths = []
    for done, sample in enumerate(SAMPLES):
        progress(done, len(SAMPLES))
        paths.append(sample.write(Path(folder)))
    return paths
