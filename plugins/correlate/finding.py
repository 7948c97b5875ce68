"""What a search finds."""

from __future__ import annotations

from dataclasses import dataclass

from plugins.correlate.chance import grade, odds
from plugins.correlate.labels import Label
from workbench.plugin_api import Field, RegisterKey

HEADINGS = ("Parameter", "Bits", "Task", "Relation", "Support", "By chance", "Value")
_MOST_LISTED = 8


@dataclass(frozen=True)
class Correlation:
    """Bits that follow a parameter. Where they are no named field, `width` is the least that fits."""

    key: RegisterKey
    lsb: int
    width: int
    parameters: tuple[str, ...]
    relation: str
    formula: str
    evidence: float  # see `chance`; it allows for how many registers and parameters were tried
    cost: float
    rows: tuple[int, ...]  # the samples that write the register and have the labels
    values: tuple[int, ...]  # the bits in each of them
    tasks: tuple[int, ...]
    field: Field | None = None
    place: str = ""  # the field's name, or the register's and the bits
    free: bool = False  # no field claims any of the bits
    signed: bool = False
    mapping: tuple[tuple[Label, int], ...] = ()  # of an enum
    rivals: tuple[str, ...] = ()  # other parameters that explain the bits as well

    @property
    def parameter(self) -> str:
        return "*".join(self.parameters)

    @property
    def support(self) -> str:
        return grade(self.evidence)

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1 << self.lsb

    @property
    def rank(self) -> tuple[float, float, int]:
        """Sorts the best first."""
        return -round(self.evidence, 6), self.cost, -len(set(self.values))

    def cells(self) -> tuple[str, ...]:
        """Its row under `HEADINGS`."""
        parameter = " or ".join((self.parameter, *self.rivals))
        tasks = ", ".join(map(str, self.tasks[:3])) + (", …" if len(self.tasks) > 3 else "")
        place = self.place + (" (unnamed)" if self.free else "")
        return parameter, place, tasks, self.relation, self.support, odds(self.evidence), self.formula


@dataclass(frozen=True)
class Correlations:
    findings: list[Correlation]
    leads: list[Correlation]  # they fit, but so might anything: no claim is made
    warnings: list[str]
    unexplained: list[str]  # the places that vary, and follow no parameter

    def notes(self) -> list[str]:
        """The leads, and what else varies, in words."""
        led = list(dict.fromkeys(lead.place for lead in self.leads))
        rest = [place for place in self.unexplained if place not in led]
        return [
            f"{title}: {', '.join(places[:_MOST_LISTED])}"
            + (f" and {len(places) - _MOST_LISTED} more" if len(places) > _MOST_LISTED else "")
            for title, places in (
                ("Might follow a parameter; needs repeats", led),
                ("Varies, unexplained", rest),
            )
            if places
        ]
