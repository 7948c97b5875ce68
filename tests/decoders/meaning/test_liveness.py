import pytest

from decoders.fields.field import Field, RegisterKey, Space
from decoders.meaning.liveness import Liveness, role_of
from decoders.meaning.registers import builtin_field
from tests.later_programs import ADD, LATER, later_program, later_task
from tests.programs import edited, sample


def off_reason(program, name):
    field = builtin_field(name, program.generation)
    return Liveness(program.chain).off_reason(0, field.register_key, field)


@pytest.mark.parametrize(
    ("name", "significance"),
    [
        ("PE.Cfg.OpMode", "behaviour"),
        ("ConvCfg.Px", "behaviour"),
        ("CoeffDMAConfig[3].En", "behaviour"),
        ("ConvCfg.OCGSize", "layout"),
        ("TileDMADst.Fmt.ZeroPadLast", "layout"),
        ("TileDMASrc.RowStride.Stride", "layout"),
        ("Header.WBase", "layout"),
        ("MACCfg.Unknown20", "unknown"),
        ("Header.SPL", "unknown"),
        ("DebugLogEvents", "idle"),
        ("ExeCycles", "idle"),
        ("Header.NID", "idle"),
    ],
)
def test_roles(name, significance):
    assert role_of(builtin_field(name)).significance == significance


def test_a_users_field_is_unknown_whatever_its_register():
    assert role_of(Field("H13", Space.TASK, 0x8800, "PE", "Cfg", "Mine", 12, 1)).significance == "unknown"


@pytest.mark.parametrize(
    ("program", "name", "reason"),
    [
        ("add", "PE.Cfg.OpMode", ""),
        ("add", "NonlinearMode", "the neural cores are idle"),
        ("add", "CoeffBfrSize[0].MemBfrSize", "the kernel DMA is off"),
        ("add", "Src2RowStride.Stride", ""),
        ("relu", "PE.Cfg.OpMode", "the planar engine is idle"),
        ("relu", "Src2RowStride.Stride", "source 2 is not read from DRAM"),
        ("relu", "Header.RBase1", "this slot is not enabled"),
        ("relu", "KernelFmt", "the cores are bypassed"),
        ("sigmoid", "CoeffBfrSize[0].MemBfrSize", ""),
        ("sigmoid", "CoeffBfrSize[1].MemBfrSize", "this kernel channel is off"),
        ("sigmoid", "AuxBfrSize[1].MemBfrSize", "this kernel channel is off"),
        ("matvec", "KernelFmt", ""),
        ("matvec", "PalettizedBits", "the weights have no palette"),
    ],
)
def test_what_is_switched_off(program, name, reason):
    assert off_reason(sample(program), name) == reason


def test_unnamed_bits_are_idle_only_where_their_whole_block_is_off():
    disabled_channel = builtin_field("CoeffDMAConfig[5].En").register_key
    assert Liveness(sample("sigmoid").chain).live(disabled_channel)[0]
    assert not Liveness(sample("relu").chain).live(disabled_channel)[0]
    assert Liveness(sample("relu").chain).live(RegisterKey(Space.TASK, 0x30000))[0]


def test_a_task_of_an_unknown_type_may_use_either_engine():
    program = edited(sample("add"), "TaskType=7")
    assert off_reason(program, "PE.Cfg.OpMode") == off_reason(program, "NonlinearMode") == ""


@pytest.mark.parametrize("generation", LATER)
def test_later_generations_follow_the_same_rules(generation):
    program = later_program(generation, later_task(generation, ADD | {"Common.Cfg.TaskType": 4}))
    assert off_reason(program, "Operation") == off_reason(program, "TileDMASrc.Src2RowStride.Stride") == ""
    assert off_reason(program, "MacCfg.NLMode") == "the neural cores are idle"
