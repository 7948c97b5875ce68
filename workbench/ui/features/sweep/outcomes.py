"""A sweep's outcomes, as table rows and as marks on a bit strip."""

from workbench.replay.series.case_journal import Outcome
from workbench.replay.sweep import report
from workbench.replay.sweep.engine import Sweep
from workbench.ui.widgets.bit_strip import BitMark
from workbench.ui.widgets.table_model import Cells
from workbench.ui.widgets.theme import Tone

_OUTCOME_COLUMN = report.HEADINGS.index("Outcome")
SIGNS = {
    Outcome.SAME: ("=", Tone.OK),
    Outcome.CHANGED: ("Δ", Tone.ACCENT),
    Outcome.HANG: ("!", Tone.ERROR),
    Outcome.REFUSED: ("×", Tone.MUTED),
    Outcome.NOT_TESTED: ("?", Tone.MUTED),
    Outcome.NOT_RUN: ("·", Tone.MUTED),
}


def bit_marks(sweep: Sweep) -> dict[int, BitMark]:
    """Of a field's values, those that are one flip away from the register are shown."""
    marks, word = {}, sweep.plan.word or 0
    where = f" ({sweep.source.label})" if sweep.source else ""
    for case, result in zip(sweep.plan.cases, sweep.results, strict=True):
        if (flipped := case.word ^ word).bit_count() == 1:
            tip = f"Flipped: {result.outcome}{where}\n{result.detail}".strip()
            marks[flipped.bit_length() - 1] = BitMark(*SIGNS[result.outcome], tip)
    return marks


def outcome_cells(sweep: Sweep, case: int) -> Cells:
    result = sweep.results[case]
    symbol, tone = SIGNS[result.outcome]
    texts = list(report.cells(sweep.plan.cases[case], result))
    texts[_OUTCOME_COLUMN] = f"{symbol} {texts[_OUTCOME_COLUMN]}"
    return Cells(texts, {_OUTCOME_COLUMN: tone}, tip=result.detail)
