import re
import textwrap
from pathlib import Path

import pytest

from tests.workbench.ui.conftest import context, make_window, open_file, window  # noqa: F401
from workbench.plugin_host import plugin_folder


@pytest.fixture
def install(private_home):
    """`install("name", source)` puts a plugin in the user's folder. Call it before anything else runs."""

    def write(name, source):
        path = plugin_folder() / f"{name}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))

    return write


@pytest.fixture
def manual():
    return (Path(__file__).parents[3] / "docs/plugins.md").read_text("utf-8")


@pytest.fixture
def example(install, manual):
    install("engines", re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
