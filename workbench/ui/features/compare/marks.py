"""The sign and the colour of each kind of difference. The sign alone tells them apart."""

from decoders.meaning.liveness import Significance
from workbench.ui.widgets.table import Mark
from workbench.ui.widgets.theme import Tone

MARKS: dict[Significance, Mark] = {
    Significance.BEHAVIOUR: Mark("◆", Tone.ERROR),
    Significance.LAYOUT: Mark("▲", Tone.WARNING),
    Significance.UNKNOWN: Mark("?", Tone.UNKNOWN),
    Significance.IDLE: Mark("○", Tone.MUTED),
}
INSERTED, REMOVED, MOVED = Mark("+", Tone.OK), Mark("−", Tone.ERROR), Mark("↕", Tone.ACCENT)
EXPLANATIONS = {
    Significance.BEHAVIOUR: "what is computed",
    Significance.LAYOUT: "slots, addresses, strides and padding",
    Significance.UNKNOWN: "bits whose effect is not known",
    Significance.IDLE: "parts that are off, debug masks and tags",
}
