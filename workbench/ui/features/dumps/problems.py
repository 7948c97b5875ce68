"""The banner of a dump that was not read cleanly."""

from collections.abc import Sequence

from decoders.errors import Problem
from decoders.wording import counted
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.text import tooltip

_MOST_LISTED = 20


def problems_banner(problems: Sequence[Problem]) -> Banner:
    """It names the worst problem, and its tooltip the others. With none it is hidden."""
    banner = Banner()
    if ranked := sorted(problems, key=lambda problem: problem.severity != "error"):
        worst = ranked[0]
        more = f" (and {counted(len(ranked) - 1, 'more problem')})" if len(ranked) > 1 else ""
        banner.say(f"{'Damaged' if worst.severity == 'error' else 'Warning'} {worst}{more}.", worst.severity)
        banner.setToolTip(tooltip("\n".join(map(str, ranked[:_MOST_LISTED]))))
    return banner
