import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

from decoders.building import samples
from decoders.containers import decode_program
from decoders.patches import DropWrite, SetBits
from plugins.correlate.chance import arrangements, mapping_evidence
from tests.plugins.correlate.planting import UNNAMED, base, planted, search

WIDTHS = [3, 17, 40, 64, 65, 100, 129, 200, 255, 300, 411, 500]
CHANNELS = [8, 3, 12, 5, 1, 9, 2, 16, 7, 4, 11, 6]


def fp16(number):
    return int(np.float16(number).view(np.uint16))


def claims(result):
    return [(f.parameter, f.place, f.relation, f.formula) for f in result.findings]


def elementwise(operation, shape=(1, 64, 1, 1)):
    return decode_program(samples.elementwise(operation, shape), operation)


@pytest.mark.parametrize(
    ("rule", "parameter", "relation", "formula"),
    [
        (lambda w, c: w, "w", "equal", "w"),
        (lambda w, c: w - 1, "w", "offset", "w - 1"),
        (lambda w, c: c + 27, "c", "offset", "c + 27"),
        (lambda w, c: 3 * w, "w", "scaled", "w * 3"),
        (lambda w, c: 5 * w + 2, "w", "scaled", "w * 5 + 2"),
        (lambda w, c: 600 - w, "w", "scaled", "600 - w"),
        (lambda w, c: -(-w // 16), "w", "aligned", "ceil(w / 16)"),
        (lambda w, c: -(-w // 24) * 24, "w", "aligned", "ceil(w / 24) * 24"),
        (lambda w, c: math.ceil(math.log2(w)), "w", "log2", "ceil(log2(w))"),
        (lambda w, c: w.bit_length() - 1, "w", "log2", "floor(log2(w))"),
        (lambda w, c: w * c, "w*c", "product", "w * c"),
        (lambda w, c: c * -(-w // 32), "w*c", "product", "c * ceil(w / 32)"),
        (lambda w, c: fp16(w), "w", "fp16", "fp16(w)"),
        (lambda w, c: fp16(1 / c), "c", "fp16", "fp16(1 / c)"),
    ],
)
@pytest.mark.parametrize("lsb", [0, 9])
def test_finds_each_relation_in_unnamed_bits(rule, parameter, relation, formula, lsb):
    values = list(map(rule, WIDTHS, CHANNELS))
    (finding,) = search([planted(value << lsb) for value in values], w=WIDTHS, c=CHANNELS).findings
    assert (finding.parameter, finding.relation, finding.formula) == (parameter, relation, formula)
    assert (finding.key, finding.lsb, finding.field, finding.support) == (UNNAMED, lsb, None, "strong")
    assert finding.width == (16 if relation == "fp16" else max(values).bit_length())


def test_parts_fields_that_touch_each_other_and_noise():
    rng = random.Random(1)
    words = [
        rng.getrandbits(4) | w << 4 | c - 1 << 13 | rng.getrandbits(15) << 17
        for w, c in zip(WIDTHS, CHANNELS, strict=True)
    ]
    result = search([planted(word) for word in words], w=WIDTHS, c=CHANNELS)
    assert {(f.lsb, f.width, f.formula) for f in result.findings} == {(4, 9, "w"), (13, 4, "c - 1")}
    assert result.unexplained


def test_finds_low_bits_that_never_change():
    widths = [64 * step for step in (1, 2, 3, 5, 8, 9, 12, 15)]
    (finding,) = search([planted(w - 1 << 4) for w in widths], w=widths).findings
    assert (finding.lsb, finding.width, finding.formula) == (4, 10, "w - 1")


def test_finds_a_signed_field_and_fractions():
    shifts = [-9, -4, -1, 0, 2, 5, 7, 12]
    (finding,) = search([planted(s & 63, 8, 6) for s in shifts], shift=shifts).findings
    assert (finding.lsb, finding.width, finding.signed, finding.formula) == (8, 6, True, "shift")
    scales = [0.1, 0.25, -1.5, 3, 0.7, 100, 2.5, 1]
    (finding,) = search([planted(fp16(s) << 16) for s in scales], scale=scales).findings
    assert (finding.lsb, finding.width, finding.relation) == (16, 16, "fp16")


def test_finds_an_enum_in_unnamed_bits():
    codes, modes = {"nearest": 5, "linear": 2, "cubic": 7}, ["nearest", "linear", "cubic"] * 4
    programs = [planted(w << 20 | codes[mode] << 8) for w, mode in zip(WIDTHS, modes, strict=True)]
    finding = search(programs, w=WIDTHS, mode=modes).findings[1]
    assert (finding.lsb, finding.width, finding.relation, dict(finding.mapping)) == (8, 3, "enum", codes)


def test_explains_the_shapes_and_strides_of_built_programs():
    cases = list(zip(WIDTHS, CHANNELS, ["add", "mul", "max"] * 4, strict=True))
    result = search(
        [elementwise(op, (1, c, 1, w)) for w, c, op in cases], w=WIDTHS, c=CHANNELS, op=[c[2] for c in cases]
    )
    assert set(claims(result)) >= {
        ("w", "Common.InDim.Win", "equal", "w"),
        ("c", "Common.Cin.Cin", "equal", "c"),
        ("w", "TileDMASrc.RowStride.Stride", "aligned", "ceil(w / 32)"),
        ("op", "PE.Cfg.OpMode", "enum", "add → 0, mul → 1, max → 2"),
    }
    assert not result.warnings
    assert [f.evidence for f in result.findings] == sorted(
        (f.evidence for f in result.findings), reverse=True
    )


def test_claims_nothing_for_shuffled_labels():
    rng, ops = random.Random(2), ["add", "mul", "max"] * 4
    programs = [
        elementwise(op, (1, c, 1, w)).patched(SetBits(0, UNNAMED, rng.getrandbits(32)))
        for w, c, op in zip(WIDTHS, CHANNELS, ops, strict=True)
    ]
    for _ in range(20):
        labels = {
            name: rng.sample(column, 12) for name, column in (("w", WIDTHS), ("c", CHANNELS), ("op", ops))
        }
        assert claims(search(programs, **labels)) == []


def test_three_operations_are_named_but_not_when_swapped():
    programs = [elementwise(op) for op in ("add", "mul", "max")]
    for labels in itertools.permutations(("add", "multiply", "Maximum")):
        result = search(programs, op=labels)
        assert [f.place for f in result.findings] == ["PE.Cfg.OpMode"] * (
            labels == ("add", "multiply", "Maximum")
        )
        assert "Too few samples" in result.warnings[0]


def test_words_without_repeats_are_only_leads_unless_one_field_changed():
    (only,) = search([planted(v) for v in (1, 2, 3)], mode="abc").findings
    assert (only.place, only.support) == ("TileDMASrc.0x13840[1:0]", "weak")
    result = search([planted(v | v << 20) for v in (1, 2, 3)], mode="abc")
    assert (result.findings, len(result.leads)) == ([], 2)


def test_says_when_two_parameters_cannot_be_told_apart():
    result = search([planted(w) for w in WIDTHS], w=WIDTHS, h=[2 * w for w in WIDTHS])
    assert (result.findings[0].parameter, result.findings[0].rivals) == ("w", ("h",))
    assert result.warnings == [
        "w and h cannot be told apart in these samples. Vary one while the other stays."
    ]


def test_warns_of_constant_and_two_valued_parameters_and_counts_copies_once():
    result = search([planted(w) for w in (8, 16)] * 6, w=[8, 16] * 6, h=[1] * 12)
    assert [f.support for f in result.findings] == ["weak"]
    assert [text[:16] for text in result.warnings] == [
        "Rows with the sa",
        "Too few samples ",
        "h never varies, ",
    ]


def test_a_register_that_is_not_written_is_not_zero():
    biased = ["yes", "no"] * 6
    programs = [
        planted(w).patched(
            *[DropWrite(0, UNNAMED)] * (flag == "no"), SetBits.of_field(0, base().table.find("Win"), w)
        )
        for w, flag in zip(WIDTHS, biased, strict=True)
    ]
    found = {f.relation: f for f in search(programs, w=WIDTHS, bias=biased).findings if f.key == UNNAMED}
    assert (found["equal"].rows, found["written"].formula) == ((0, 2, 4, 6, 8, 10), "written only for yes")


def test_leaves_out_only_the_samples_that_lack_a_label():
    programs = [planted(w | c << 16) for w, c in zip(WIDTHS, CHANNELS, strict=True)]
    result = search(programs, w=WIDTHS, c=["", "n/a", *CHANNELS[2:]])
    assert [(f.parameter, len(f.rows)) for f in result.findings] == [("w", 12), ("c", 10)]


def test_reports_bits_that_cut_across_the_field_table():
    key = base().table.find("Kw").register_key
    (finding,) = search([planted(w, 2, 9, key) for w in WIDTHS], w=WIDTHS).findings
    assert (finding.place, finding.field, finding.free) == ("Common.ConvCfg[10:2]", None, False)


def test_lines_tasks_up_by_number_or_by_the_task_column():
    chain = decode_program(samples.long_chain(5), "chain")
    programs = [chain.patched(SetBits(1, UNNAMED, w), SetBits(3, UNNAMED, w)) for w in WIDTHS]
    assert [f.tasks for f in search(programs, w=WIDTHS).findings] == [(1, 3)]
    tasks = [at % 5 for at in range(12)]
    programs = [chain.patched(SetBits(task, UNNAMED, w)) for task, w in zip(tasks, WIDTHS, strict=True)]
    assert [f.formula for f in search(programs, w=WIDTHS, task=tasks).findings] == ["w"]


@pytest.mark.parametrize("labels", ["aabbcc", "aaabbc", "aaaabb", "abcdef"])
def test_odds_agree_with_trying_every_shuffle(labels):
    values = [ord(label) for label in labels]
    outcomes = Counter()
    for shuffled in itertools.permutations(labels):
        outcomes["mapping"] += len(set(zip(shuffled, values, strict=True))) == len(set(labels))
        outcomes["rule"] += shuffled == tuple(labels)
    assert 2 ** -mapping_evidence(labels, values) == pytest.approx(outcomes["mapping"] / 720)
    assert 2 ** -arrangements(values) == pytest.approx(outcomes["rule"] / 720)


def test_a_task_that_a_program_lacks_is_not_an_unwritten_register():
    chains = [decode_program(samples.long_chain(count), "chain") for count in (1, 3)] * 6
    programs = [chain.patched(SetBits(0, UNNAMED, w)) for chain, w in zip(chains, WIDTHS, strict=True)]
    result = search(programs, w=WIDTHS, kind=["short", "long"] * 6)
    assert {finding.tasks for finding in result.findings} == {(0,)}
    assert result.warnings[-1].startswith("The programs differ in length")


def test_a_few_codes_of_an_enum_are_not_bent_to_a_formula():
    programs = [elementwise(op, (1, c, 1, 1)) for c, op in enumerate(("add", "mul", "max", "add"), 1)]
    assert search(programs, w=[17, 40, 64, 3]).findings == []
