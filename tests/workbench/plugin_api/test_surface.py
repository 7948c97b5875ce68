"""What plugins may rely on. A line of surface.txt may be added, with a new API_VERSION; none may change."""

import inspect
import re
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path

from workbench import plugin_api
from workbench.plugin_api import widgets

_OWN_CLASSES = ("Registry", "Notebook", "PaneContext", "OpenProgram", "Target")


def parameters(function):
    """Names, order, and which are optional or given by keyword only."""
    signature = inspect.signature(function)
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in signature.parameters.values()
    ]
    return str(signature.replace(parameters=bare, return_annotation=signature.empty)).replace("Ellipsis", "")


def members(kind):
    return {name: member for name, member in vars(kind).items() if not name.startswith("_")}


def surface():
    for module, prefix in ((plugin_api, ""), (widgets, "widgets.")):
        for name in sorted(module.__all__):
            value = inspect.unwrap(getattr(module, name))
            is_plain = inspect.isfunction(value) and value.__module__.partition(".")[0] != "click"
            yield prefix + name + (parameters(value) if is_plain else "")
            if name in _OWN_CLASSES:
                for member, function in members(value).items():
                    yield f"{name}.{member}{parameters(function) if inspect.isfunction(function) else ''}"
            elif inspect.isclass(value) and is_dataclass(value):
                yield from (f"{name}.{field.name}" for field in fields(value) if field.repr)
            elif inspect.isclass(value) and issubclass(value, Enum):
                yield from (f"{name}.{member.name} = {member.value}" for member in value)
            else:
                yield from (f"{name}.{field}" for field in getattr(value, "_fields", ()))


def test_the_surface_is_the_pinned_one():
    assert plugin_api.API_VERSION == 2
    assert list(surface()) == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_the_manual_names_all_of_it(manual):
    names = [*plugin_api.__all__, *widgets.__all__]
    names += [member for kind in _OWN_CLASSES for member in members(getattr(plugin_api, kind))]
    assert [name for name in names if name != "Registry" and not re.search(rf"`{name}\b", manual)] == []


def test_type_checkers_see_the_same_names():
    declared = re.findall(r"import (\w+) as \1", Path(plugin_api.__file__).read_text())
    assert {*declared, "API_VERSION", "Registry"} == set(plugin_api.__all__)
