"""A strict reader of MIL text, which shares nothing with the product's writer. It needs no library."""

import math
import re
from collections import namedtuple

Type = namedtuple("Type", "element shape")  # a symbolic size is None
Name = namedtuple("Name", "text")
Literal = namedtuple("Literal", "type value")
Stored = namedtuple("Stored", "path offset")
Statement = namedtuple("Statement", "type name operation arguments attributes")
Function = namedtuple("Function", "version opset inputs statements outputs")

_TOKEN = re.compile(r'("[^"]*"|->|-?0x[0-9a-f.]+p[+-]?\d+|-?\d[\d.]*(?:e[+-]?\d+)?|\w+|\S)')


class Invalid(Exception):
    pass


class _Parser:
    def __init__(self, text):
        self.tokens, self.at = [*_TOKEN.findall(text), "<end>"], 0

    def peek(self, ahead=0):
        return self.tokens[min(self.at + ahead, len(self.tokens) - 1)]

    def take(self, *expected):
        for word in expected or [self.peek()]:
            if self.peek() != word or word == "<end>":
                raise Invalid(f"expected {word} and found {self.peek()}")
            self.at += 1
        return word

    def listed(self, opening, item, closing):
        self.take(opening)
        items = []
        while self.peek() != closing:
            if items:
                self.take(",")
            items.append(item())
        self.take(closing)
        return items

    def name(self):
        if not re.fullmatch(r"[A-Za-z_]\w*", name := self.take()):
            raise Invalid(f"{name} is no name")
        return name

    def type(self):
        if (element := self.name()) != "tensor":
            return Type(element, ())
        self.take("<")
        element = self.name()
        self.take(",")
        shape = tuple(int(size) if size.isdecimal() else None for size in self.listed("[", self.take, "]"))
        self.take(">")
        return Type(element, shape)

    def value(self):
        if self.peek(1) not in ("(", "<"):
            return Name(self.name())
        kind = self.type()
        (value,) = self.listed("(", self.content, ")")
        return Literal(kind, value)

    def content(self):
        if self.peek() == "[":
            return tuple(self.listed("[", self.content, "]"))
        if self.peek() == "BLOBFILE":
            self.take()
            place = dict(self.listed("(", self.pair, ")"))
            return Stored(place["path"].value, place["offset"].value)
        if self.peek(1) == "(":
            return self.value()
        token = self.take()
        if token.startswith('"') or token in ("true", "false"):
            return {"true": True, "false": False}.get(token, token[1:-1])
        return (
            float.fromhex(token)
            if "0x" in token
            else float(token)
            if re.search("[.e]", token)
            else int(token)
        )

    def pair(self):
        name = self.name()
        self.take("=")
        return name, self.value()

    def statement(self):
        kind, name = self.type(), self.name()
        self.take("=")
        operation, arguments = self.name(), dict(self.listed("(", self.pair, ")"))
        attributes = dict(self.listed("[", self.pair, "]"))
        self.take(";")
        return Statement(kind, name, operation, arguments, attributes)

    def function(self):
        self.take("program")
        (version,) = self.listed("(", self.take, ")")
        self.take("[", "buildInfo", "=", "dict")
        while (self.take(), self.peek()) != (")", "]"):
            pass
        self.take("]", "{", "func", "main")
        (opset,) = self.listed("<", self.name, ">")
        inputs = {name: kind for kind, name in self.listed("(", lambda: (self.type(), self.name()), ")")}
        self.take("{")
        statements = []
        while self.peek() != "}":
            statements.append(self.statement())
        self.take("}", "->")
        outputs = self.listed("(", self.name, ")")
        self.take(";", "}")
        if self.peek() != "<end>":
            raise Invalid("there is text after the program")
        return Function(version, opset, inputs, statements, outputs)


def parse(text):
    """The function, once its names are declared and its shapes agree."""
    try:
        function = _Parser(text).function()
        known = {name: Literal(kind, None) for name, kind in function.inputs.items()}
        for statement in function.statements:
            if statement.name in known:
                raise Invalid(f"{statement.name} is declared twice")
            given = {
                key: known[v.text] if isinstance(v, Name) else v for key, v in statement.arguments.items()
            }
            constant = statement.attributes["val"] if statement.operation == "const" else None
            shapes = [constant.type.shape if constant else _result_shape(statement.operation, given)]
            if constant and isinstance(constant.value, tuple) and not isinstance(constant.value, Stored):
                shapes.append((len(constant.value),))
            if any(shape not in (None, statement.type.shape) for shape in shapes):
                raise Invalid(f"{statement.name} is declared as {statement.type.shape}, and is {shapes}")
            known[statement.name] = constant or Literal(statement.type, None)
        for name in function.outputs:
            known[name]
    except (KeyError, ValueError, TypeError, IndexError, AttributeError) as error:
        raise Invalid(f"undeclared, missing or malformed: {error}") from None
    return function


def _result_shape(operation, given):
    """None for an operation whose shape is not checked."""
    if operation in ("concat", "tile", "reshape", "slice_by_index", "classify"):
        return None
    x = given["x"].type.shape
    if operation == "conv":
        weight, pad = given["weight"].type.shape, given["pad"].value
        if (
            weight[1] * given["groups"].value != x[1]
            or given.get("bias", given["weight"]).type.shape[0] != weight[0]
        ):
            raise Invalid("the weights do not fit the input or the bias")
        area = []
        for at, (stride, dilation) in enumerate(
            zip(given["strides"].value, given["dilations"].value, strict=True)
        ):
            lost = (weight[2 + at] - 1) * dilation - pad[2 * at] - pad[2 * at + 1]
            area.append(math.ceil((x[2 + at] - (0 if given["pad_type"].value == "same" else lost)) / stride))
        return (x[0], weight[0], *area)
    if operation in ("matmul", "linear"):
        y = given["y" if operation == "matmul" else "weight"].type.shape
        inner, columns = y[-2:][:: -1 if operation == "linear" or given["transpose_y"].value else 1]
        if inner != x[-1]:
            raise Invalid("the matrices do not fit")
        return (*_broadcast(x[:-2], y[:-2]), *x[-2:-1], columns)
    if operation.startswith("reduce_"):
        axes = [range(len(x))[axis] for axis in given["axes"].value]
        return tuple(
            1 if at in axes else n for at, n in enumerate(x) if given["keep_dims"].value or at not in axes
        )
    if operation == "transpose":
        return tuple(x[at] for at in given["perm"].value)
    return _broadcast(x, given["y"].type.shape) if "y" in given else x


def _broadcast(left, right):
    if not left or not right:
        return left or right
    if len({left[-1], right[-1]} - {1}) > 1:
        raise Invalid("the shapes do not broadcast")
    return (*_broadcast(left[:-1], right[:-1]), max(left[-1], right[-1]))


def meaning(function):
    """The function without its names, its unused constants or the places of its weights."""
    values = {name: ("input", at, kind) for at, (name, kind) in enumerate(function.inputs.items())}
    for kind, name, operation, arguments, attributes in function.statements:
        if operation == "const":
            constant = attributes["val"]
            stored = isinstance(constant.value, Stored)
            values[name] = Literal(constant.type, "stored") if stored else constant
        else:
            given = {key: values[v.text] if isinstance(v, Name) else v for key, v in arguments.items()}
            values[name] = (operation, kind, given)
    return function.version, function.opset, [values[name] for name in function.outputs]
