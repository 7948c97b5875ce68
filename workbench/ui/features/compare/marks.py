"""The sign and the colour of each kind of difference. The sign alone tells them apart."""

from decoders.meaning.liveness import Significance
from workbench.ui.widgets.table import Mark

MARKS: dict[Significance, Mark] = {
    Significance.BEHAVIOUR: ("◆", "error"),
    Significance.LAYOUT: ("▲", "warning"),
    Significance.UNKNOWN: ("?", "unknown"),
    Significance.IDLE: ("○", "muted"),
}
TASK_MARKS: dict[str, Mark] = {"inserted": ("+", "ok"), "removed": ("−", "error"), "moved": ("↕", "accent")}
EXPLANATIONS = {
    Significance.BEHAVIOUR: "what is computed",
    Significance.LAYOUT: "slots, addresses, strides and padding",
    Significance.UNKNOWN: "bits whose effect is not known",
    Significance.IDLE: "parts that are off, debug masks and tags",
}
