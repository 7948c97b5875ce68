"""How well data supports a relation: the odds against its fitting as well if the labels were shuffled.

Odds are held as their base-2 logarithm, and called evidence.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

FAIR = math.log2(100)
STRONG = math.log2(10_000)


def arrangements(values: Iterable[Hashable]) -> float:
    """The evidence for a rule with nothing to fit: one order of `values` agrees with it, of all there are."""
    counts = Counter(values).values()
    return _log_factorial(sum(counts)) - sum(map(_log_factorial, counts))


def mapping_evidence(labels: Sequence[Hashable], values: Sequence[int]) -> float:
    """The evidence that each label has its own value. Only labels that come more than once give any."""
    mapping = dict(zip(labels, values, strict=True))
    if len(set(mapping.values())) == len(mapping):  # labels that are equally common can swap their values
        freedom = sum(map(_log_factorial, Counter(Counter(labels).values()).values()))
    else:
        freedom = arrangements(mapping.values())
    return max(arrangements(values) - freedom, 0)


def grade(evidence: float) -> str:
    return "strong" if evidence >= STRONG else "fair" if evidence >= FAIR else "weak"


def odds(evidence: float) -> str:
    """`1 in 720`."""
    if evidence > 20:
        return f"1 in 10^{int(evidence * math.log10(2))}"
    return f"1 in {2**evidence:,.0f}" if 2**evidence > 1.5 else "likely"


def _log_factorial(number: int) -> float:
    return math.lgamma(number + 1) / math.log(2)
