"""An output's elements, one a row, beside those that it is compared with."""

from functools import partial

import numpy as np

from workbench.ui.widgets.table_model import Cells, TableModel
from workbench.ui.widgets.theme import Tone
from workbench.workflows.replay_views import TensorView

_MOST_ROWS = 1 << 26  # Qt adds up row heights in 32 bits


class ValueModel(TableModel[int]):
    def __init__(self) -> None:
        super().__init__((), align_right=True)
        self.view: TensorView | None = None

    def set_view(self, view: TensorView) -> None:
        self.view = view
        axes = [axis for axis, size in enumerate(view.sides[0].shape) if size > 1] or [1]
        titles = [", ".join("ncyx"[axis] for axis in axes), *view.titles]
        if view.difference is not None:
            titles.append("Difference")
        self.show_rows(range(min(view.sides[0].size, _MOST_ROWS)), partial(_cells, view, axes), titles=titles)


def _cells(view: TensorView, axes: list[int], row: int) -> Cells:
    place = np.unravel_index(row, view.sides[0].shape)
    texts = [", ".join(str(place[axis]) for axis in axes)]
    texts += [
        "not written" if np.isnan(side.flat[row]) else str(np.float16(side.flat[row])) for side in view.sides
    ]
    if view.difference is None or not view.difference.differs.flat[row]:
        return Cells([*texts, ""])
    apart = view.difference.values.flat[row]
    texts.append("differs" if np.isnan(apart) else f"{apart:+.4g}")
    return Cells(texts, tints=dict.fromkeys(range(2, len(texts)), (Tone.WARNING, 0.14)))
