"""No set bit is passed over: a flip changes the meaning, is known to be harmless, or raises a doubt."""

from dataclasses import replace
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from decoders.building import samples
from decoders.containers import decode_program
from decoders.meaning.harmless import switch_bits
from decoders.meaning.reading.bits import harmless_bits
from decoders.meaning.task import Meanings, meaning_of_task
from tests.later_programs import LATER, later_program
from tests.layer_cases import layer_cases, layer_program
from tests.programs import edited, sample

SAMPLES = ("add", "relu", "sigmoid", "edges", "matvec", "chain", "cnn_layer")


@cache
def valid_tasks():
    programs = [*map(sample, SAMPLES), *map(later_program, LATER)]
    return [(task, program.generation) for program in programs for task in program.chain]


def flipped(task, bit):
    return replace(task, data=(int.from_bytes(task.data, "little") ^ 1 << bit).to_bytes(task.size, "little"))


def assert_accounted_for(task, generation, bit):
    """Returns whether the flip was harmless."""
    before, after = meaning_of_task(task, generation), meaning_of_task(flipped(task, bit), generation)
    key = task.layout.key_at(bit // 32)
    assert not before.doubts
    if after == before:
        assert harmless_bits(task, generation, before.excuses) >> bit & 1, f"{key}, bit {bit % 32}"
    if key and not switch_bits(generation, key) >> bit % 32 & 1:
        assert not [excuse for excuse in before.excuses ^ after.excuses if excuse.off], (
            f"{key}, bit {bit % 32}"
        )
    return after == before


@settings(max_examples=60)
@given(st.data())
def test_a_flip_changes_the_meaning_is_harmless_or_is_doubted(data):
    task, generation = data.draw(st.sampled_from(valid_tasks()))
    word = data.draw(st.sampled_from(sorted(task.layout.positions.values())))
    for bit in range(32):
        assert_accounted_for(task, generation, 32 * word + bit)


def test_so_do_flips_in_every_task_of_apples(corpus):
    tasks = [
        (task, case["generation"])
        for name, case in layer_cases(corpus).items()
        for task in layer_program(corpus, name, ".bin").chain
    ]
    harmless = [
        assert_accounted_for(task, generation, bit)
        for number, (task, generation) in enumerate(tasks)
        for bit in range(number % 211, 8 * task.size, 211)
    ]
    assert any(harmless) and not all(harmless)


@pytest.mark.parametrize(
    ("name", "edit", "doubt"),
    [
        ("add", "0x4800=0x20", "L2.L2Cfg: bit 5, which has no name"),
        ("add", "PixelOffset[1].Offset=3", "TileDMASrc.PixelOffset[1].Offset: the value 3"),
        ("add", "Epsilon=1", "PE.PreScale.Epsilon: the value 15360"),
        ("add", "OutTrans=1", "Common.Cfg.OutTrans: the value 1"),
        ("add", "header[6]=0x1", "header[6]: bit 0, which has no name"),
        ("edges", "GroupKernelReuse=1", "NE.KernelCfg.GroupKernelReuse: the value 1"),
        ("edges", "PaddingMode=1", "L2.L2Cfg.PaddingMode: the value 1"),
    ],
)
def test_a_doubt_names_its_bits_and_shows_in_the_summary(name, edit, doubt):
    meaning = edited(sample(name), edit).meaning(0)
    assert [str(each) for each in meaning.doubts] == [doubt]
    assert meaning.operation.endswith(f"(in doubt: {meaning.doubts[0].field})")


def test_an_edit_has_only_the_task_that_it_touched_read_again():
    program = decode_program(samples.long_chain(6, 6))
    before, after = list(program.meanings), list(edited(program, "ReluEn=1", task=2).meanings)
    assert [old is new for old, new in zip(before, after, strict=True)] == [True, True, False, *[True] * 3]


def test_tasks_are_alike_despite_their_ids_but_not_despite_a_flag():
    program = edited(decode_program(samples.long_chain(3)), "TDSkip=1", task=2)
    assert Meanings(program.chain).first_alike == [0, 0, 2]
