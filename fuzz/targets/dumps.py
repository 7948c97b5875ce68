"""Hex dumps and RegMonitor polls: reading, listing, comparing, and saving after an edit."""

from itertools import islice
from unittest.mock import patch

from captures.diff.traces.pairs import compare_registers
from captures.dumps import READERS, write_dump
from captures.reader import LoadOptions
from captures.source import CaptureBytes
from decoders import limits
from decoders.building import samples
from decoders.containers import decode_program
from decoders.fields.field import RegisterKey, Space
from decoders.patches import InsertTask, SetBits
from decoders.program import Program
from decoders.progress import no_progress

_EXPANSION_BYTES = 1 << 16  # the real limit would spend the time on filling memory
_TEXTS = (
    '00000000: 0000 0002 6162 6364 2204 0000 0000 0000  ....abcd".......\n*\n00000030: 3120 00  1 .\n',
    '00004000: 02000000 64636261 00000422 00000000  ....abcd".......\n00004020:     2031  1 \n',
    "0000000 000000 001000 000000 000000 002042 000000 000000 000000\n*\n0000060 020061\n0000061\n",
    '00004000  00 00 00 02 00 00 00 00  22 04 00 00 00 00 00 00  |........".......|\n00004010  *\n',
    '000000 02000000 00000000 00000422 00000000  >........".......<\n*\n000040\n',
    "0x4000 <td>:\t0x02000000\t0x00000000\n0x4008 <td+8>:\t0x00000422\t0x00000000\n",
    "0000000200000000220400000000\n00006af8ff00000000000098\n",
    f"# engine (0x26bc24000..0x26bc2407f)\n000000026bc24000{' 00000000' * 8}\n000000026bc24020 *\n\n"
    f"# engine (0x26bc24000..0x26bc2407f)\n000000026bc24040{' 00000001' * 8} | ....\n\n"
    "# Lost: engine (0x26bc24000..0x26bc2407f)\n0x26bc24000+000008 REQ_PUSH = 0x405 ()\n",
)


def seeds() -> list[bytes]:
    task = decode_program(samples.add()).chain[0].data
    rows = "".join(f"  {at:04x}: {task[at : at + 16].hex(' ')}\n" for at in range(0, len(task), 16))
    heading = f"ANE SUBMIT {{\n  tsk_size={len(task)}\n  td_count=1\n  td_size={len(task)}\n}}\n"
    libane = f"{heading}CMD_BUF (handle[0]) (size={len(task)}):\n{rows}"
    return [text.encode() for text in (*_TEXTS, rows, libane, task.hex("\n", -30))]


def check(data: bytes) -> None:
    (reader,), source = READERS, CaptureBytes.from_bytes(data, "fuzz.txt")
    with patch.object(limits, "MAX_DUMP_BYTES", _EXPANSION_BYTES):
        if not reader.sniff(source):
            return
        capture = reader.read(source, LoadOptions(), no_progress)
        if not isinstance(capture, Program):
            capture.summary()
            list(islice(capture.lines(), 100))
            assert compare_registers(capture, capture).change_count == 0
            return
        assert write_dump(capture) == data
        capture.require_intact("edit")
        write_dump(capture.patched(SetBits(0, RegisterKey(Space.TASK, 0x1F860), 0x40)))
        write_dump(capture.patched(InsertTask(0, capture.chain[0].data)))
