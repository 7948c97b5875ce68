"""The filter language of docs/filters.md. An expression is parsed and run on columns; it is never `eval`ed."""

from captures.trace.filters.completion import complete
from captures.trace.filters.evaluation import Filter, select
from captures.trace.filters.syntax import FilterError, parse

__all__ = ["Filter", "FilterError", "complete", "parse", "select"]
