"""A POSIX shell on a target, which compiles our C there and starts it, all over one connection.

Scripts travel on standard input, with every path quoted, so nothing of the user's meets a command line.
"""

import os
import shlex

from decoders.blob import Blob
from decoders.errors import WorkbenchError
from decoders.progress import Progress
from workbench.machines.link import Link, LinkLost
from workbench.machines.machine import Machine
from workbench.machines.native_program import NativeProgram

CONNECT_SECONDS = 30.0
COMPILE_SECONDS = 180.0
_ANSWER = b"anewb-answer:"
_MAX_STRAY_LINES = 10_000

_PROLOGUE = f"""
answer() {{ printf '\\n{_ANSWER.decode()}%s\\n' "$1"; }}
cache=${{ANEWB_HOME:+$ANEWB_HOME/cache}}
cache=${{cache:-${{XDG_CACHE_HOME:-$HOME/.cache}}/ane-workbench}}
"""
_TRY_CACHE = """
trial=$cache/trial.$$
if ! (mkdir -p "$cache" && echo 'exit 0' >"$trial" && chmod +x "$trial") 2>/dev/null; then
    answer "its cache folder, $cache, cannot be written: it is read-only, full or someone else's"
elif ! "$trial" </dev/null 2>/dev/null; then
    answer "programs cannot run from its cache folder, $cache: its file system is mounted noexec"
else
    answer ""
fi
rm -f "$trial" 2>/dev/null
"""
_FIND_COMPILER = """
compiler=
for name in "${CC:-cc}" gcc clang; do
    if command -v "${name%% *}" >/dev/null 2>&1; then compiler=$name; break; fi
done
answer "$compiler"
"""


class NotLinux(WorkbenchError):
    """The target runs some other system."""


class NoCompiler(WorkbenchError):
    """The target cannot compile C."""


class BuildFailed(WorkbenchError):
    """The compiler failed, or what it made cannot be kept or run."""


class CacheUnusable(BuildFailed):
    """The folder for what is compiled is read-only or full, or its file system runs no programs."""


class Shell:
    """Raises LinkLost if the machine cannot be reached."""

    def __init__(self, machine: Machine, progress: Progress) -> None:
        self.link = Link(machine.command("sh"), machine.environment(), CONNECT_SECONDS)
        cache = f"cache={shlex.quote(machine.cache)}" if machine.cache else ""
        try:
            system = self.ask(f'{_PROLOGUE}{cache}\nanswer "$(uname -s)"', progress)
        except BaseException:
            self.link.close()
            raise
        self.system = "macOS" if system == "Darwin" else system

    def ask(self, script: str, progress: Progress) -> str:
        """Run a script that calls `answer` once. The shell has read all of it by the time that it does."""
        self.link.send(Blob(os.fsencode(f"{{\n{script}\n}}\n")), progress)
        return self.next_answer(progress)

    def next_answer(self, progress: Progress) -> str:
        for _ in range(_MAX_STRAY_LINES):  # login scripts may print
            line = self.link.receive_line(progress)
            if line.startswith(_ANSWER):
                return os.fsdecode(line.removeprefix(_ANSWER))
        raise LinkLost("the login shell prints without end")

    def build(self, program: NativeProgram, progress: Progress) -> str:
        """The program's path on the machine, compiling it unless it is in the cache."""
        built = self.ask(f'built="$cache/{program.cache_name}-$(uname -m)"; answer "$built"', progress)
        if self.holds('[ -s "$built" ] && [ -x "$built" ]', progress):
            return built
        if not self.ask(_FIND_COMPILER, progress):
            raise NoCompiler("it has no C compiler (cc, gcc or clang)")
        if fault := self.ask(_TRY_CACHE, progress):
            raise CacheUnusable(fault)
        patience, self.link.patience = self.link.patience, COMPILE_SECONDS
        if not self.holds(_compile_script(program), progress):
            raise BuildFailed(f"the {program.name} did not compile there: {self.link.error_output()}")
        self.link.patience = patience
        return built

    def holds(self, script: str, progress: Progress) -> bool:
        """Whether the script succeeds."""
        return self.ask(f'{script}\nanswer "$?"', progress) == "0"

    def become(self, path: str, progress: Progress) -> None:
        """Replace the shell with a program, which then has the link. `~/` is the home folder there."""
        word = f'"$HOME"/{shlex.quote(path[2:])}' if path.startswith("~/") else shlex.quote(path)
        word = word if path.startswith(("/", "~/")) else f"./{word}"
        if not self.holds(f"[ -f {word} ] && [ -x {word} ]", progress):
            raise BuildFailed(f"{path} is not an executable file there")
        self.ask(f"answer started; exec {word}", progress)


def linux_shell(machine: Machine, progress: Progress) -> Shell:
    """Raises NotLinux if the machine runs anything else."""
    shell = Shell(machine, progress)
    if shell.system != "Linux":
        shell.link.close()
        raise NotLinux(f"it runs {shell.system}, and this needs Linux")
    return shell


def _compile_script(program: NativeProgram) -> str:
    """It builds aside and renames, so that two first uses at once do no harm."""
    write_sources = "".join(
        f"cat >{name} <<'END_OF_SOURCE'\n{text}END_OF_SOURCE\n" for name, text in program.sources.items()
    )
    return f"""(
set -e
mkdir -p "$cache"
work=$(mktemp -d "$cache/build.XXXXXX")
trap 'rm -rf "$work"' EXIT
(
cd "$work"
{write_sources}$compiler -o result {shlex.join(program.arguments)}
)
mv -f "$work/result" "$built"
) </dev/null >&2"""
