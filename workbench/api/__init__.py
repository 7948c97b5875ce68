"""The functions that scripts call, a file a subject. Each calls the workflow that its command calls.

A name is public once it is imported here and listed in `workbench.__all__`.
"""
# ruff: noqa: F401

from captures.trace import Trace
from decoders.building.layers import Builder
from decoders.building.tables import fit_table
from decoders.errors import WorkbenchError
from decoders.program import Program
from workbench.api.bisecting import bisect
from workbench.api.comparing import diff
from workbench.api.compiling import compile_model, vary
from workbench.api.explaining import explain
from workbench.api.extracting import extract, extract_inputs
from workbench.api.notebook import (
    add_note,
    export_notebook,
    find_notes,
    import_fields,
    import_notebook,
    name_register,
)
from workbench.api.programs import (
    convert,
    edit,
    insert_task,
    load,
    remove_task,
    reshape,
    save,
    set_weights,
    weights,
)
from workbench.api.replaying import check, run, sweep
from workbench.api.traces import find_events, follow_trace, load_trace, trace_columns
