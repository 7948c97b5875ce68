import subprocess

import pytest

from decoders.building import samples as builders
from decoders.containers import decode_program


@pytest.fixture(scope="session")
def task():
    """The bytes of a one-task chain."""
    return decode_program(builders.add()).chain[0].data


@pytest.fixture(scope="session")
def chain():
    """The bytes of a chain of three tasks."""
    chain = decode_program(builders.long_chain(3)).chain
    return chain.data[: chain.end]


@pytest.fixture
def printed(require_tool):
    """`printed("xxd -e", data)` runs the real tool."""

    def run(command, data):
        tool, *flags = command.split()
        return subprocess.run(
            [require_tool(tool), *flags], input=data, capture_output=True, check=True
        ).stdout.decode()

    return run
