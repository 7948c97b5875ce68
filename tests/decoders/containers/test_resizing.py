"""Weights that grow and shrink, and tensors declared anew, in every container."""

import json
from dataclasses import replace

import lief
import pytest

from decoders.building import samples
from decoders.containers import decode_program, macho
from decoders.containers.anec import to_anec
from decoders.errors import WorkbenchError
from decoders.fields.field import RegisterKey
from decoders.meaning.streams import dense_strides
from decoders.patches import (
    DeclareTensors,
    InsertTask,
    SetSlot,
    SetWeights,
    SpliceWeights,
    from_json,
    to_json,
)
from tests.programs import edited, sample

CHAIN, REGISTER = sample("chain"), RegisterKey.parse("0x1110")
FORMS = {
    "hwx": CHAIN,
    "newer hwx": decode_program(samples.elementwise("mul", style=9)),
    "anec": decode_program(to_anec(CHAIN)),
    "bare": decode_program(to_anec(CHAIN).slice(0x1000)),
}


def reshaped(program, shape, scratch=0):
    tensors = tuple(replace(t, shape=shape, strides=dense_strides(shape)) for t in program.tensors)
    return DeclareTensors(tensors, scratch)


def symbols(program):
    lief.disable_leak_warning()
    parsed = lief.MachO.parse(list(bytes(program.data)))  # its symbols live only as long as it does
    return {s.name: s.value for s in parsed.at(0).symbols}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [0, 128, 0x9000])
def test_weights_grow_and_shrink_and_the_reverse_gives_the_same_file(form, size):
    program, data = FORMS[form], b"\7" * size
    old = bytes(program.weights)
    spliced = decode_program(program.patched(SpliceWeights(0, 64, data)).data)
    assert bytes(spliced.weights) == data + old[64:]
    assert (spliced.tensors, spliced.slot_sizes, spliced.problems) == (
        program.tensors,
        program.slot_sizes,
        (),
    )
    assert bytes(spliced.patched(SpliceWeights(0, size, old[:64])).data) == bytes(program.data)


def test_edits_of_weights_are_made_in_their_order():
    program = CHAIN.patched(SetWeights(0, b"ab"), SpliceWeights(0, 0, bytes(64)), SetWeights(0, b"cd"))
    assert (program.weights.read(0, 2), program.weights.read(64, 2)) == (b"cd", b"ab")


@pytest.mark.parametrize("form", ["hwx", "newer hwx", "anec"])
def test_declared_tensors_get_buffers_to_fit(form):
    program = FORMS[form]
    patch = reshaped(program, (1, 64, 5, 40), scratch=0x5000)
    again = decode_program(program.patched(patch).data)
    assert (again.tensors, again.problems) == (patch.tensors, ())
    assert again.slot_sizes == {3: 0x8000, 4: 0xC000, 5: 0xC000, 6: 0xC000}
    assert (again.chain.data, bytes(again.weights)) == (program.chain.data, bytes(program.weights))


def test_relocations_follow_the_cores_in_use():
    def count(program):
        segments = (c for c in macho.read_commands(program.data, "")[1] if c.kind == macho.SEGMENT)
        return sum(section.nreloc for command in segments for _, section in command.sections())

    one = sample("sigmoid")
    two = edited(one, "CoeffDMAConfig[15].En=1").patched(SpliceWeights(0, 0, bytes(64)))
    assert count(two) == count(one) + 1


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (SpliceWeights(1 << 20, 0, b""), "outside"),
        (SetWeights(0, b"ab", 9), "no weights in slot 9"),
        (reshaped(CHAIN, (1, 9999, 9999, 9)), "limit"),
        (DeclareTensors((replace(CHAIN.tensors[0], slot=20),)), "in slot 20"),
    ],
)
def test_what_cannot_be_done_is_refused(patch, message):
    with pytest.raises(WorkbenchError, match=message):
        CHAIN.patched(patch)


def test_the_patches_are_stored_and_the_older_kind_keeps_its_form():
    for patch in (
        SpliceWeights(64, 2, b"abcd", 7),
        SetWeights(2, b"ab", 7),
        SetSlot(0, REGISTER),
        SetSlot(0, REGISTER, 1),
        reshaped(CHAIN, (1, 2, 3, 4), 64),
    ):
        assert from_json(json.loads(json.dumps(to_json(patch)))) == patch
    assert to_json(SetWeights(2, b"ab")) == {"kind": "set-weights", "offset": 2, "data": "6162"}


def test_apples_files_are_rebuilt_to_the_same_bytes(corpus):
    for path in sorted((corpus / "programs").glob("*.hwx")):
        program = decode_program(path.read_bytes())
        scratch = program.slot_sizes.get(3, 0)
        same = program.patched(SpliceWeights(0, 0, b""), DeclareTensors(program.tensors, scratch))
        assert bytes(same.data) == bytes(program.data), path.name


def test_apples_symbols_follow_the_weights_and_the_tensors(corpus):
    program = decode_program((corpus / "programs/conv.hwx").read_bytes())
    grown = symbols(program.patched(SpliceWeights(0, 64, bytes(128)), reshaped(program, (1, 300, 1, 1))))
    assert [value for name, value in grown.items() if "_ne_" in name] == [0x30000280, 0x30000300, 0x30000340]
    assert grown["probs@output"] == 0x3000C000
    assert "image:t11=ar1;0;1;12=s19200n:ar1;0;300;13=s64c:ar1;0;1;14=s64h:ar1;0;1;15=s2w:5" in grown


@pytest.mark.parametrize("name", ["gpt2_softmax_12_32_forward", "h16_matmul_m8_k256_n512_ty1"])
def test_a_further_section_is_edited_and_moves_with_the_rest(corpus, name):
    program = decode_program((corpus / f"layers/{name}.hwx").read_bytes())
    ((slot, old),) = program.constants.items()
    longer = [InsertTask(0, program.chain[0].data)] * 40
    changed = program.patched(SetWeights(0, b"ab", slot), SpliceWeights(64, 0, bytes(0x8000), slot), *longer)
    want = b"ab" + old.read(2, 62) + bytes(0x8000) + bytes(old.slice(64))
    assert bytes(decode_program(changed.data).constants[slot]) == want
