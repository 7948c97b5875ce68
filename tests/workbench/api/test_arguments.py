import inspect

import pytest

import workbench

FUNCTIONS = [
    item
    for name in workbench.__all__
    if inspect.isfunction(item := getattr(workbench, name))
    and next(iter(inspect.signature(item).parameters)) in ("program", "trace")
]


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_path_or_the_other_kind_of_capture_is_refused_with_what_to_call(function, samples):
    first, *rest = inspect.signature(function).parameters.values()
    path = samples / "add.hwx"
    others = [{} for parameter in rest if parameter.default is parameter.empty]
    for wrong in (path, workbench.load(path) if first.name == "trace" else workbench.load_trace(path)):
        with pytest.raises(workbench.WorkbenchError, match=f"takes a {first.name.title()}, which `load"):
            function(wrong, *others)


def test_paths_are_not_compared(samples):
    with pytest.raises(workbench.WorkbenchError, match="not a path"):
        workbench.diff(workbench.load(samples / "add.hwx"), samples / "add.hwx")
