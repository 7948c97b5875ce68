"""Recordings, their submits as programs, and those saved again."""

from captures.load import load_bytes
from captures.reader import LoadOptions
from captures.recording import READER, records, saved_form
from captures.source import CaptureBytes
from decoders.blob import Blob
from decoders.building import samples
from decoders.containers import decode_program
from decoders.progress import no_progress


def seeds() -> list[bytes]:
    chain = decode_program(samples.add()).chain
    sizes = records.SubmitSizes(len(chain.data), 1, chain[0].size)
    buffers = {0: Blob(chain.data, bytes(32)), 4: Blob(bytes(8)), 5: Blob(b"\0\x3c" * 4)}
    unfinished = bytes(records.one_submit({"command": ["add"]}, sizes, buffers, source="virtual"))
    ending = records.done_record(len(unfinished) - records.SUBMIT_BYTES, 110, 1.0)
    return [bytes(records.file_start({"left_out": [1]})), unfinished, unfinished + bytes(ending)]


def check(data: bytes) -> None:
    recording = READER.read(CaptureBytes.from_bytes(data, "fuzzed"), LoadOptions(), no_progress)
    assert isinstance(recording.origin, str)
    for number in range(min(len(recording.submits), 4)):
        submit = recording.submits[number]
        assert submit.outcome and set(submit.changed_slots) <= submit.before.keys()
        program = recording.program(number)
        if not program.damaged:
            again = load_bytes(bytes(saved_form(program)), "saved").program()
            assert again.chain.data == program.chain.data
