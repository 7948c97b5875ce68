import pytest

from captures.dumps import dump_of, write_dump
from decoders.building import samples as builders
from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey, Space
from decoders.patches import DropWrite, InsertTask, RemoveTask, SetBits, SetWeights
from tests.captures.dumps.printers import TOOLS, WAYS_OF_SAVING, chexdump, chexdump32, gdb, libane, read

PE_CONFIG = RegisterKey(Space.TASK, 0x8800)
AMONG_ZEROS = RegisterKey(Space.TASK, 0x1F860)  # in rows that tools fold into `*`


@pytest.fixture(params=[*TOOLS, chexdump, chexdump32, gdb, libane])
def text(request, printed, chain):
    return printed(request.param, chain) if isinstance(request.param, str) else request.param(chain)


def test_edits_read_back_in_the_same_format(text, task):
    program = read(text)
    assert write_dump(program) == text.encode()
    for patch in (
        SetBits(1, PE_CONFIG, 2, 2, 3),
        SetBits(0, AMONG_ZEROS, 0x4140),
        InsertTask(1, task),
        RemoveTask(2),
    ):
        edited = program.patched(patch)
        again = read(write_dump(edited))
        assert (edited.kind, bytes(again.data), again.problems) == ("text-dump", bytes(edited.data), ())
        assert dump_of(again).facts()["format"] == dump_of(program).facts()["format"]


@pytest.mark.parametrize(
    "command", ["xxd", "xxd -e", "xxd -p", "hexdump -C", "hexdump", "od", "od -A x -t x1z"]
)
def test_an_edited_row_is_as_the_tool_prints_it(printed, task, command):
    around = "$ dump\n{}$ exit\n".format
    edited = read(around(printed(command, task))).patched(SetBits(0, PE_CONFIG, 0x41424344))
    assert write_dump(edited).decode() == around(printed(command, bytes(edited.data)))


def test_an_unedited_dump_keeps_its_encoding(task):
    saved = chexdump(task).replace("\n", "\r\n").encode("utf-16")
    assert write_dump(read(saved)) == saved


def test_margins_and_other_dumps_are_kept(task, chain):
    text = "".join(f"// {line}\n" for line in (chexdump(task) + chexdump(chain)).splitlines())
    written = write_dump(read(text, submit=1).patched(SetBits(0, AMONG_ZEROS, 0x40)))
    assert all(line.startswith(b"// ") for line in written.splitlines())
    assert bytes(read(written).data) == task
    assert read(written, submit=1).chain[0].word(AMONG_ZEROS) == 0x40


def test_a_dump_in_a_journal(task):
    edited = read(WAYS_OF_SAVING["journal"](libane(task))).patched(SetBits(0, AMONG_ZEROS, 0x40))
    assert bytes(read(write_dump(edited)).data) == bytes(edited.data)


def test_libane_sizes_follow_the_edit(task):
    program = read(libane(task, tsk_size=len(task), td_count=1, td_size=len(task)))
    edited = program.patched(InsertTask(1, task), DropWrite(0, RegisterKey(Space.TASK, 0x17818)))
    again = read(write_dump(edited))
    assert ([t.size for t in again.chain], again.problems) == ([len(task) - 4, len(task)], ())


def test_weights_of_a_dumped_container(printed):
    edited = read(printed("xxd -a", builders.sigmoid())).patched(SetWeights(4, b"\x12\x34"))
    assert bytes(read(write_dump(edited)).data) == bytes(edited.data)


def test_a_task_that_no_dump_can_delimit_is_refused(task):
    destination = [DropWrite(0, RegisterKey(Space.TASK, 0x17800 + 4 * word)) for word in range(7)]
    with pytest.raises(WorkbenchError, match=r"cannot save dump\.txt as a hex dump"):
        write_dump(read(chexdump(task)).patched(*destination))
