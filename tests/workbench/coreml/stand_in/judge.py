"""What the stand-in libraries make of a model. It runs as a script of its own, and needs no library.

It compiles nothing. Its output is a file of the root folder's `outputs`, relabelled as a stand-in's.
"""

import hashlib
import json
import math
import os
import plistlib
import re
import shutil
import struct
import sys
import tempfile
import traceback
from pathlib import Path

from mil_parser import Invalid, Literal, Stored, parse

ROOT = Path(os.environ["ANEWB_MAC_ROOT"])
FAULT = (ROOT / "fault").read_text()
SUBTYPES = {
    "h11": 1,
    "h12": 3,
    "h13": 4,
    "h13g": 4,
    "h14": 5,
    "h15": 6,
    "h16": 7,
    "h17": 9,
    "h18": 10,
    "h19": 11,
}
ELEMENT_TYPES = {"fp16": (1, 2), "fp32": (2, 4), "uint8": (3, 1), "int8": (4, 1), "int32": (14, 4)}
NEURAL_NETWORK, ML_PROGRAM = 500, 502  # fields of the specification
MISUSE = 70


class Refused(Exception):
    """Its arguments are the ErrorList."""


def core_ml(model, _):
    model = Path(model)
    try:
        specification = model
        if model.suffix == ".mlpackage":
            manifest = json.loads((model / "Manifest.json").read_text())
            specification = (
                model / "Data" / manifest["itemInfoEntries"][manifest["rootModelIdentifier"]]["path"]
            )
        else:
            assert model.suffix == ".mlmodel"
        fields = set(field_numbers(specification.read_bytes()))
    except (OSError, KeyError, ValueError) as error:
        print(f"Error Domain=com.apple.mlassetio Code=1 Failed to parse the model specification: {error!r}")
        return 1
    compiled = Path(tempfile.mkdtemp(prefix=model.stem, suffix=".mlmodelc"))
    (compiled / "coremldata.bin").write_bytes(b"\0")
    if ML_PROGRAM in fields:
        shutil.copy(ROOT / "package.mil", compiled / "model.mil")
        shutil.copytree(specification.parent / "weights", compiled / "weights")
    elif NEURAL_NETWORK in fields:
        (compiled / "model.espresso.net").write_text('{"layers": []}')
    sys.stdout.write(str(compiled))
    return 0


def field_numbers(data):
    def number():
        nonlocal at
        digits = re.compile(rb"[\x80-\xff]{0,9}[\0-\x7f]").match(data, at)
        if not digits:
            raise ValueError("it is cut short")
        at = digits.end()
        return sum((byte & 127) << 7 * place for place, byte in enumerate(digits[0]))

    at = 0
    while at != len(data):
        key, value = number(), number()
        at += value if key & 7 == 2 else 0
        yield key >> 3


def espresso(network, folder):
    assert "layers" in json.loads(Path(network).read_text())
    if FAULT != "no dump":
        Path(folder + "net.plist").write_bytes(plistlib.dumps({"Networks": ["net"]}))
    return 0


def ane(options, flags):
    options, flags = plistlib.loads(options.encode()), plistlib.loads(flags.encode())
    assert set(options) == {"InputNetworks", "OutputFilePath", "OutputFileName"}
    assert set(flags) == {"TargetArchitecture"} and isinstance(flags["TargetArchitecture"], str)
    assert isinstance(options["InputNetworks"], list) and os.path.isdir(options["OutputFilePath"])
    (network,) = options["InputNetworks"]
    with (ROOT / "calls").open("a") as calls:
        print(flags["TargetArchitecture"], file=calls)
    status, errors = 0, []
    try:
        write_output(
            network, flags["TargetArchitecture"], Path(options["OutputFilePath"] + options["OutputFileName"])
        )
    except Refused as refusal:
        status, errors = 22 if FAULT == "status 22" else 1, list(refusal.args)
    sys.stdout.buffer.write(plistlib.dumps({"ErrorList": errors, "NetworkStatusList": []}))
    return status


def write_output(network, chip, output):
    if set(network) == {"NetworkPlistName", "NetworkPlistPath"}:
        source = Path(network["NetworkPlistPath"] + network["NetworkPlistName"])
    else:
        assert set(network) == {"NetworkSourceFileName", "NetworkSourcePath"}
        source = Path(network["NetworkSourcePath"] + network["NetworkSourceFileName"])
    if not source.is_file():
        raise Refused("InvalidNetworkSourceFileName")
    if chip not in SUBTYPES and FAULT != "wrong subtype":
        raise Refused
    if "NetworkSourcePath" in network:
        check_mil(source, int(chip[1:3]))
    if FAULT in ("returns 0 with status 1", "status 22", "status is no property list"):
        raise Refused("CompilationFailure")
    if FAULT == "empty ErrorList":
        raise Refused
    if FAULT != "no file":
        data = output_for(source, "h15" if FAULT == "wrong subtype" else chip)
        output.write_bytes({"empty file": b"", "cut file": data[:-100], "no HWX": b"text"}.get(FAULT, data))


def output_for(source, chip):
    """The file for that very source, else the chip's, else the M1's with the chip's subtype."""
    names = (hashlib.sha256(source.read_bytes()).hexdigest(), chip, "h13")
    data = bytearray(next(path for name in names if (path := ROOT / "outputs" / name).exists()).read_bytes())
    struct.pack_into("<I", data, 8, SUBTYPES[chip])
    if compiler := re.search(rb"zin_ane_compiler[^\n\0]*|ane-workbench builder \(synthetic\)", data):
        data[compiler.start() : compiler.end()] = b"stand-in".ljust(len(compiler[0]))
    return bytes(data)


def check_mil(source, generation):
    try:
        function = parse(source.read_text())
        for statement in function.statements:
            if statement.operation == "const" and isinstance(statement.attributes["val"].value, Stored):
                check_record(source.parent, *statement.attributes["val"])
    except (Invalid, OSError, struct.error) as error:
        print(error, file=sys.stderr)
        raise Refused("InvalidMILProgram") from None
    if any(is_refused(function, generation)):
        raise Refused("CompilationFailure")


def check_record(folder, kind, stored):
    data = Path(stored.path.replace("@model_path", str(folder))).read_bytes()
    mark, element, size, start = struct.unpack_from("<IIQQ", data, stored.offset)
    code, width = ELEMENT_TYPES[kind.element]
    if struct.unpack_from("<I", data, 4) != (2,) or mark != 0xDEADBEEF or stored.offset % 64 or start % 64:
        raise Invalid("there is no record at that offset")
    if element != code:
        raise Invalid("Metadata data type does not match requested type")
    if size != width * math.prod(kind.shape) or start + size > len(data):
        raise Invalid("the record has another size than its tensor")


def is_refused(function, generation):
    types = function.inputs | {statement.name: statement.type for statement in function.statements}
    constants = {s.name: s.attributes["val"].value for s in function.statements if s.operation == "const"}
    for _, shape in types.values():
        yield len(shape) > 5 or None in shape or max(shape, default=1) > (16384 if generation < 16 else 65536)
    for name in (*function.inputs, *function.outputs):
        yield types[name].element == "bf16" or (types[name].element == "fp32" and generation < 15)
    for _, name, operation, arguments, _ in function.statements:
        if operation == "conv":
            kernel = types[arguments["weight"].text].shape
            yield len(kernel) > 4 or kernel[-1] >= 16
        if operation == "matmul":
            yield types[arguments["x"].text].shape == (128, 8192) and arguments["y"].text in constants
        if operation == "const" and type(constants[name]) is tuple:
            yield any(isinstance(each, Literal) for each in constants[name])
        yield operation in ("sin", "cos") and generation < 15
        yield operation in ("concat", "classify") or (operation == "gelu" and "mode" not in arguments)


if __name__ == "__main__":
    call = {"coreml": core_ml, "espresso": espresso, "ane": ane}[os.environ["STAND_IN_CALL"]]
    try:
        sys.exit(call(os.environ["STAND_IN_FIRST"], os.environ["STAND_IN_SECOND"]))
    except Exception:
        traceback.print_exc()
        sys.exit(MISUSE)
