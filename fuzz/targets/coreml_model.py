"""What is read from a Core ML model: its kind, its MIL text and its manifest; and the note that keeps it."""

import tempfile
from pathlib import Path

from workbench.coreml.causes import likely_causes
from workbench.coreml.chips import Chip
from workbench.coreml.layers import LayerSettings
from workbench.coreml.model import read_model
from workbench.workflows.provenance import read_note


def seeds() -> list[bytes]:
    texts = [
        LayerSettings("conv", {"bias": (1,), "kernel": (16,)}).source().mil,
        LayerSettings("matmul", {"shape": (128, 8192), "operand": "weights"}).source().mil,
        'program(1.0) BLOBFILE(offset = uint64(0), path = tensor<string, []>("@model_path/./weights.bin"))',
        '{"itemInfoEntries": {"A": {"path": "com.apple.CoreML/model.mlmodel"}}}',
        "Compiled\n\n- Model: ` m.mil `\n\n```mil\ntensor<fp32, [?, 1]> x = gelu(x = y);\n```",
    ]
    return [*map(str.encode, texts), b"\x08\x07\x12\x05\x0a\x03\x0a\x01x"]


def check(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert likely_causes(text, Chip("h13"), text, [])
    read_note(text)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve() / "model.mlpackage"
        folder.mkdir()
        (folder / "weights.bin").touch()
        path = folder / ("Manifest.json" if data.startswith(b"{") else "text")
        path.write_bytes(data)
        model = read_model(folder if data.startswith(b"{") else path)
        assert all(file.is_relative_to(folder) for file in model.files.values() if isinstance(file, Path))
