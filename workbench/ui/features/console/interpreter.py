"""Runs the console's Python on a worker, so that the window stays alive and the code can be stopped."""

from __future__ import annotations

import ast
import builtins
import codeop
import ctypes
import io
import keyword
import linecache
import re
import sys
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from decoders.errors import WorkbenchError

_MOST_WAITING_WRITES = 20_000
_LONGEST_WRITE = 100_000


class Interpreter:
    """The window's names lie under the user's own, like built-ins, so neither overwrites the other."""

    def __init__(self) -> None:
        self._provided: dict[str, Any] = dict(vars(builtins))
        self._own: dict[str, Any] = {"__name__": "__console__", "__builtins__": self._provided}
        self._output: deque[tuple[str, bool]] = deque(maxlen=_MOST_WAITING_WRITES)
        self._thread: int | None = None
        self._lock = threading.Lock()
        self._commands = 0
        self._interrupted = False

    def provide(self, names: Mapping[str, object]) -> None:
        self._provided.update(names)

    def run(self, source: str) -> None:
        """Run statements, and print the value of the last if it is an expression. It raises nothing."""
        self._commands += 1
        name = f"<input {self._commands}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        with self._own_streams():
            try:
                try:
                    self._interrupted = False
                    self._thread = threading.get_ident()
                    self._execute(source, name)
                finally:
                    with self._lock:
                        self._thread = None
                        if self._interrupted:  # taking back what was never sent slows Python for good
                            _raise_in_thread(threading.get_ident(), None)
            except KeyboardInterrupt:
                self._write("Stopped.\n", True)
            except SystemExit:
                self._write("The console does not exit: close its pane instead.\n", True)
            except WorkbenchError as error:
                self._write(f"{type(error).__name__}: {error}\n", True)
            except BaseException as error:
                report = traceback.TracebackException.from_exception(error)
                report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
                if isinstance(error, SyntaxError):
                    report.stack.clear()
                self._write("".join(report.format()), True)

    def interrupt(self) -> None:
        """Raise KeyboardInterrupt in the running code, as soon as it is back from any call into C."""
        with self._lock:
            if self._thread is not None:
                self._interrupted = True
                _raise_in_thread(self._thread, KeyboardInterrupt)

    def take_output(self) -> list[tuple[str, bool]]:
        """What has been printed since the last call, each piece with whether it is an error."""
        return [self._output.popleft() for _ in range(len(self._output))]

    def completions(self, before_cursor: str) -> tuple[str, list[str]]:
        """The part of a name that has been typed, and the names that start with it."""
        match = re.search(r"(?<![\w.\])'\"])((?:[^\W\d]\w*\.)*)(\w*)$", before_cursor)
        if match is None or not match[0]:
            return "", []
        names = [*self._own, *self._provided, *keyword.kwlist]
        if match[1]:
            try:
                names = dir(eval(match[1][:-1], self._own))
            except Exception:
                names = []
        start = match[2]
        return start, sorted({n for n in names if n.startswith(start) and (start or not n.startswith("_"))})

    def _execute(self, source: str, name: str) -> None:
        tree = ast.parse(source, name)
        last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
        exec(compile(tree, name, "exec", dont_inherit=True), self._own)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), self._own)
            if value is not None:
                self._provided["_"] = value
                self._write(f"{value!r}\n", False)

    def _write(self, text: str, is_error: bool) -> None:
        cut = f"… ({len(text) - _LONGEST_WRITE:,} more characters)\n" if len(text) > _LONGEST_WRITE else ""
        self._output.append((text[:_LONGEST_WRITE] + cut, is_error))

    @contextmanager
    def _own_streams(self) -> Iterator[None]:
        """This thread prints to the console and reads nothing; other threads print where they did."""
        thread, write = threading.get_ident(), self._write

        class Routed(io.TextIOBase):
            def __init__(self, original: Any, is_error: bool) -> None:
                self._original, self._is_error = original, is_error

            def write(self, text: str) -> int:
                if threading.get_ident() != thread:
                    return self._original.write(text) if self._original else 0
                write(text + "", self._is_error)  # like any text stream, it refuses bytes
                return len(text)

        before = sys.stdin, sys.stdout, sys.stderr
        sys.stdin, sys.stdout, sys.stderr = io.StringIO(), Routed(before[1], False), Routed(before[2], True)
        try:
            yield
        finally:
            sys.stdin, sys.stdout, sys.stderr = before


def is_unfinished(source: str) -> bool:
    """Whether Enter should add a line: a bracket is open, or a block has not had its blank line."""
    with (
        suppress(SyntaxError, ValueError, OverflowError, MemoryError, RecursionError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        if codeop.compile_command(source, symbol="exec") is None:
            return True
        last = ast.parse(source).body[-1:]
        return bool(last) and "body" in last[0]._fields and bool(source.rpartition("\n")[2].strip())
    return False


def _raise_in_thread(thread: int, error: type[BaseException] | None) -> None:
    """None takes back an exception that has not been raised yet."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread), ctypes.py_object(error) if error else None
    )
