"""The filter language of docs/filters.md. It is parsed and run on columns, never given to `eval`."""

from captures.trace.filters.completion import complete
from captures.trace.filters.evaluation import Filter, select
from captures.trace.filters.syntax import FilterError, parse

__all__ = ["Filter", "FilterError", "complete", "parse", "select"]
