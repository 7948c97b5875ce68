"""A new program of one layer, from options as people type them."""

from collections.abc import Mapping
from pkgutil import resolve_name

from decoders.building.arguments import whole_numbers
from decoders.building.operations import Built, LayerRecipe, build_layer
from decoders.building.tables import Function
from decoders.errors import BuildError
from decoders.progress import Progress, no_progress
from workbench.workflows.weights import given_arrays

_AXIS_LETTERS = "NCHW"


def new_program(
    op: str, shape: str, texts: Mapping[str, str], name: str, progress: Progress = no_progress
) -> Built:
    """`texts` are by the names of `LayerRecipe`'s members. Those of `weights` and `bias` are files."""
    arrays = given_arrays(texts.get("weights"), texts.get("bias"))
    kernel, span = _numbers(texts, "kernel", 1, 2), _reals(texts, "span", 2)
    layer = LayerRecipe(
        op,
        shape,
        arrays.get("weights"),
        arrays.get("bias"),
        stride=_number(texts, "stride"),
        groups=_number(texts, "groups"),
        pad=texts.get("pad"),
        axis=_axes(texts, "axis"),
        activation=None if texts.get("activation") == "none" else texts.get("activation"),
        other=texts.get("other"),
        perm=_axes(texts, "perm"),
        value=next(iter(_reals(texts, "value", 1)), None),
        outputs=_number(texts, "outputs"),
        kernel=(kernel[0], kernel[-1]) if kernel else None,
        function=_function(texts["function"]) if "function" in texts else None,
        span=(span[0], span[1]) if span else None,
    )
    return build_layer(layer, name, progress)


def _numbers(texts: Mapping[str, str], name: str, least: int, most: int) -> list[int]:
    if name not in texts:
        return []
    numbers = whole_numbers(texts[name])
    if numbers is None or not least <= len(numbers) <= most:
        wanted = "a whole number" if most == 1 else f"up to {most} whole numbers"
        raise BuildError(f"the {name} must be {wanted}, not {texts[name]!r:.80}")
    return numbers


def _number(texts: Mapping[str, str], name: str) -> int | None:
    return next(iter(_numbers(texts, name, 1, 1)), None)


def _reals(texts: Mapping[str, str], name: str, count: int) -> list[float]:
    if name not in texts:
        return []
    try:
        numbers = [float(part) for part in texts[name].replace("−", "-").replace(",", " ").split()]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise BuildError(
            f"the {name} must be {'a number' if count == 1 else 'LOW,HIGH'}, not {texts[name]!r:.80}"
        )
    return numbers


def _axes(texts: Mapping[str, str], name: str) -> list[int] | None:
    """By number, as `2,3`, or by letter, as `HW`."""
    letters = texts.get(name, "").upper().replace(",", "").replace(" ", "")
    if letters and set(letters) <= set(_AXIS_LETTERS):
        return [_AXIS_LETTERS.index(letter) for letter in letters]
    return _numbers(texts, name, 1, len(_AXIS_LETTERS)) or None


def _function(name: str) -> Function:
    try:
        function = resolve_name(name.strip())
    except (ImportError, AttributeError, ValueError) as error:
        raise BuildError(f"cannot find the function {name!r:.80}, given as MODULE.NAME: {error}") from error
    if not callable(function):
        raise BuildError(f"{name} is no function")
    return function
