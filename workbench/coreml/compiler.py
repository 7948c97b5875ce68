"""A model to an HWX file, through Apple's compiler.

A .mlmodel or .mlpackage first goes through Core ML, which makes a .mlmodelc. That holds either MIL text,
which the compiler reads, or an Espresso network, which is first dumped in a form that it reads.
"""

import plistlib
import posixpath
import secrets
from dataclasses import dataclass, replace
from pathlib import Path

from captures.coreml import ModelKind
from decoders import limits
from decoders.blob import Blob
from decoders.errors import DecodeError, WorkbenchError
from decoders.program import Program
from decoders.progress import Progress
from workbench.coreml.causes import NO_PARTITIONING, likely_causes
from workbench.coreml.chips import Chip, check_output
from workbench.coreml.mac import HelperRun, Mac, MacFault, parse_plist
from workbench.coreml.mil_reading import weight_files
from workbench.coreml.model import ESPRESSO_FILE, MIL_FILE, Model

DEFAULT_SECONDS, MAX_SECONDS = 600, 86_400
LATE_RESULT_SECONDS = 60
"""How long after the compiler returns its status and its file may still come."""

STAND_IN = "a stand-in for Apple's compiler"
HWX_FILE = "model.hwx"
_COMPILED, _DUMP, _OUTPUT = "model.mlmodelc", "dump", "output"  # folders on the Mac
_TIME_LIMIT_STATUS, _FIRST_SIGNAL_STATUS = 124, 129


class CompileFailed(WorkbenchError):
    """The compiler made no program of this model. It may well make one of another."""

    def __init__(self, subject: str, reason: str, printed: str = "") -> None:
        super().__init__(
            f"cannot compile {subject}: {reason}" + (f"\nIt printed:\n{printed}" if printed else "")
        )
        self.reason = reason


@dataclass(frozen=True)
class Compiled:
    """An HWX file and where it came from. `program` is None for a chip whose tasks cannot be decoded."""

    data: Blob
    program: Program | None
    model: Path
    mil: str  # empty for a neural network, which has none
    chip: Chip
    mac: str
    macos: str
    stand_in: bool

    def require_program(self) -> Program:
        if self.program is None:
            raise WorkbenchError(
                f"{self.generation} programs cannot be read yet; `anewb compile` writes the file"
            )
        return self.program

    @property
    def generation(self) -> str:
        return self.program.generation if self.program else self.chip.name.upper()

    @property
    def compiler(self) -> str:
        if self.stand_in:
            return STAND_IN
        return (self.program and self.program.compiler) or "Apple's compiler"


def compile_on(mac: Mac, model: Model, chip: Chip, seconds: int, progress: Progress) -> Compiled:
    """`seconds` limits each call into Apple's libraries."""
    if not 0 < seconds <= MAX_SECONDS:
        raise WorkbenchError(f"the time limit must be 1 to {MAX_SECONDS:,} seconds")
    with mac.temporary_folder(progress) as folder:
        return _Compile(mac, model, chip, seconds, folder, progress).run()


def compiler_errors(status_plist: bytes) -> list[str]:
    """What the status dictionary lists, which may be nothing even for a failure."""
    errors = parse_plist(status_plist).get("ErrorList")
    return [error for error in errors if isinstance(error, str)] if isinstance(errors, list) else []


@dataclass
class _Compile:
    mac: Mac
    model: Model
    chip: Chip
    seconds: int
    folder: str
    progress: Progress

    def run(self) -> Compiled:
        mac = self.mac
        self._make_mlmodelc()
        mil = bytes(mac.fetch(f"{_COMPILED}/{MIL_FILE}", limits.MAX_MIL_BYTES, self.progress) or b"")
        text = mil.decode(errors="replace")
        if mil:
            weight_files(text, f"the MIL of {self.model.name}")
            network = {"NetworkSourceFileName": MIL_FILE, "NetworkSourcePath": f"{self.folder}/{_COMPILED}/"}
        else:
            self._dump_espresso()
            network = {"NetworkPlistName": "net.plist", "NetworkPlistPath": f"{self.folder}/{_DUMP}/"}
        data = self._call_compiler(network, text)
        try:
            program = check_output(data, "the compiler's output", self.chip)
        except DecodeError as error:
            raise self._failed(f"the result is not whole: {error}") from None
        except WorkbenchError as error:
            raise self._failed(str(error)) from None
        program = program and replace(program, name=f"{self.model.path.stem}.hwx")
        return Compiled(data, program, self.model.path, text, self.chip, mac.name, mac.macos, mac.is_stand_in)

    def _make_mlmodelc(self) -> None:
        if self.model.kind in (ModelKind.MIL, ModelKind.COMPILED):
            self._send_as(_COMPILED)
            return
        # Core ML names its result after the model, in a folder that all of the user's processes share.
        name = f"anewb-{secrets.token_hex(6)}{self.model.kind}"
        self._send_as(name)
        run = self._run_helper("Core ML", "coreml", f"{self.folder}/{name}")
        if "compiled" not in run.report:
            raise self._failed("Core ML refused it; it may be damaged, or need a later macOS", run.log)
        self.mac.move(run.report["compiled"], _COMPILED, self.progress)

    def _send_as(self, name: str) -> None:
        files = {posixpath.normpath(f"{name}/{inner}"): file for inner, file in self.model.files.items()}
        if not files:
            raise self._failed("it holds no files")
        self.mac.send(files, self.progress)

    def _dump_espresso(self) -> None:
        if not self.mac.has_file(f"{_COMPILED}/{ESPRESSO_FILE}", self.progress):
            raise self._failed(
                f"it has neither {MIL_FILE} nor {ESPRESSO_FILE}. Likely cause: it is a pipeline, whose "
                "models must be compiled one at a time, or it is no neural network"
            )
        self.mac.make_folder(_DUMP, self.progress)
        network = f"{self.folder}/{_COMPILED}/{ESPRESSO_FILE}"
        run = self._run_helper("Espresso", "espresso", network, f"{self.folder}/{_DUMP}/")
        if "failed" in run.report:
            fault = f"{run.report['failed']} returned {run.report.get('returned')}"
        elif not self.mac.has_file(f"{_DUMP}/net.plist", self.progress):
            fault = "Espresso found nothing in it for the ANE"
        else:
            return
        raise self._failed(f"{fault}. Likely cause: {NO_PARTITIONING}", run.log)

    def _call_compiler(self, network: dict[str, str], mil: str) -> Blob:
        mac, progress, output = self.mac, self.progress, f"{_OUTPUT}/{HWX_FILE}"
        options = {
            "InputNetworks": [network],
            "OutputFilePath": f"{self.folder}/{_OUTPUT}/",
            "OutputFileName": HWX_FILE,
        }
        flags = {"TargetArchitecture": self.chip.name}
        mac.send({"options.plist": plistlib.dumps(options), "flags.plist": plistlib.dumps(flags)}, progress)
        mac.make_folder(_OUTPUT, progress)
        run = self._run_helper("the compiler", "ane", output, str(LATE_RESULT_SECONDS))
        returned, status = run.report.get("returned"), run.report.get("status")
        if returned != "0" or status not in ("0", None):
            errors = compiler_errors(mac.fetch_small("status.plist", progress))
            causes = "; or ".join(likely_causes(mil, self.chip, mac.macos, errors))
            raise self._failed(
                f"the compiler refused it with {', '.join(errors) or 'no reason'} "
                f"(it returned {returned}, with status {status or 'unknown'}). Likely cause: {causes}",
                run.log,
            )
        if not (data := mac.fetch(output, limits.MAX_MODEL_BYTES, progress)):
            raise self._failed("the compiler reported no fault, but wrote no file", run.log)
        return data

    def _run_helper(self, callee: str, *arguments: str) -> HelperRun:
        run = self.mac.run_helper(list(arguments), self.seconds, self.progress)
        if "missing" in run.report:
            raise MacFault(
                f"{self.mac.name} (macOS {self.mac.macos}) has no {run.report['missing']}. "
                f"Apple may change a private framework in any release: try another macOS\n{run.log}".strip()
            )
        if run.exit_status == _TIME_LIMIT_STATUS:
            raise self._failed(
                f"{callee} was stopped at the time limit of {self.seconds} s (--timeout)", run.log
            )
        if run.exit_status >= _FIRST_SIGNAL_STATUS:
            raise self._failed(f"{callee} crashed, with signal {run.exit_status - 128}", run.log)
        if run.exit_status:
            raise self._failed(f"{callee} ended with status {run.exit_status}", run.log)
        return run

    def _failed(self, reason: str, printed: str = "") -> CompileFailed:
        label = f" [{STAND_IN}]" if self.mac.is_stand_in else ""
        return CompileFailed(f"{self.model.name} for {self.chip.name.upper()}", reason + label, printed)
