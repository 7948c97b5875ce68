"""The entry point: finds the command, and turns every failure into a message and an exit status."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from decoders.errors import DecodeError, WorkbenchError
from workbench.cli.commands import COMMANDS
from workbench.cli.common import echo, print_json, project_option

INTERRUPTED = 130
BROKEN_PIPE = 141


class _LazyGroup(click.Group):
    """Imports a command when it runs. Arguments that name no command are files for the window."""

    def _summaries(self) -> dict[str, str]:
        from workbench.cli.plugin_commands import summaries

        built_in = {name: listed.summary for name, listed in COMMANDS.items()}
        return built_in | summaries(COMMANDS)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return COMMANDS[cmd_name].load()
        from workbench.cli.plugin_commands import find_command

        return find_command(cmd_name, COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries().items()))

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        names = self._summaries().items()
        commands = [CompletionItem(name, help=text) for name, text in names if name.startswith(incomplete)]
        return commands + click.Command.shell_complete(self, ctx, incomplete)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # click would exit with 1, which here means that there are differences
            return _leave_closed_pipe()

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if self.get_command(ctx, name) is None and not ctx.resilient_parsing:
            if not (name.startswith("-") or os.path.exists(name) or set(name) & set("./")):
                from difflib import get_close_matches

                close = get_close_matches(name, self.list_commands(ctx), n=1)
                ctx.fail(
                    f"{name!r} is neither a command nor a file."
                    + "".join(f" Did you mean {c!r}?" for c in close)
                )
            args = ["gui", *args]
        return super().resolve_command(ctx, args)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    subcommand_metavar="[FILE... | COMMAND [ARGS]...]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ane-workbench", message="%(prog)s %(version)s")
@project_option
@click.pass_context
def anewb(context: click.Context, project: Path | None) -> None:
    """Load, decode, annotate, diff and replay Apple Neural Engine programs and traces."""
    if context.invoked_subcommand is None:
        gui = COMMANDS["gui"].load()
        with gui.make_context("gui", [], parent=context) as gui_context:
            gui.invoke(gui_context)


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status. A command sets one with `raise Exit(1)`."""
    own_arguments = arguments[: arguments.index("--")] if "--" in arguments else arguments
    as_json = "--json" in own_arguments
    try:
        status = anewb.main(list(arguments), prog_name="anewb", standalone_mode=False)
        sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except click.ClickException as error:
        error.show()
        if as_json:
            print_json({"error": error.format_message()})
        return 2
    except (click.Abort, KeyboardInterrupt):
        _report("interrupted", as_json)
        return INTERRUPTED
    except BrokenPipeError:
        return _leave_closed_pipe()
    except WorkbenchError as error:
        _report(str(error), as_json, error.offset if isinstance(error, DecodeError) else None)
    except OSError as error:
        _report(f"{error.filename}: {error.strerror}" if error.filename else str(error), as_json)
    except MemoryError:
        _report("out of memory", as_json)
    return 2


def _report(message: str, as_json: bool, offset: int | None = None) -> None:
    echo(f"anewb: {message}", err=True)
    if as_json:
        problems = {} if offset is None else {"problems": [{"offset": offset, "message": message}]}
        print_json({"error": message, **problems})


def _leave_closed_pipe() -> int:
    """Python flushes stdout once more as it exits; give that flush somewhere to go."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return BROKEN_PIPE


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Most of a command's objects are modules, which the collector would walk as they load and again at exit.
    gc.set_threshold(50_000)
    status = run(sys.argv[1:])
    atexit.register(gc.freeze)
    sys.exit(status)
