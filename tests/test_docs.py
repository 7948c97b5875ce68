"""The commands and scripts that the manual shows are run, and its links are followed.

In a `console` block, each `$ anewb` line is run, and every line below it must be in its output, where `...`
stands for any text. A page's blocks share one folder, which starts with the demo in `samples/`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from decoders import limits

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NOT_LINKED = {"glossary.md", "architecture.md", "benchmarks.md"}
ABOUT_LINUX = {"capturing.md", "m1.md", "traces.md"}  # a kernel there is not a layer's
BLOCK = re.compile(r"^( *)```(console|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(language, re.sub(rf"(?m)^{indent}", "", text)) for indent, language, text in found]


def squeezed(text):
    return " ".join(text.split())


def run_console(text):
    for example in re.split(r"(?m)^\$ ", text.replace("\\\n", " "))[1:]:
        command, *expected = example.splitlines()
        done = subprocess.run(
            ["bash", "-c", command],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            stdin=subprocess.DEVNULL,
            text=True,
        )
        allowed = (0, 1) if re.match(r"anewb (diff|check|bisect) ", command) else (0,)
        assert done.returncode in allowed, f"{command}\n{done.stdout}"
        for line in expected:
            pattern = ".*".join(re.escape(squeezed(part)) for part in line.split("..."))
            assert re.search(pattern, squeezed(done.stdout)), (
                f"{command} did not print {line!r}:\n{done.stdout}"
            )


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, samples, tmp_path, monkeypatch, require_tool):
    if "virtual" in "".join(text for _, text in blocks(page)):
        require_tool("cc")
    (tmp_path / "samples").mkdir()
    for sample in samples.iterdir():
        (tmp_path / "samples" / sample.name).hardlink_to(sample)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "console":
            run_console(text)
        else:
            exec(compile(text, page.name, "exec"), names)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@pytest.mark.parametrize("page", [p for p in PAGES if p.name not in NOT_LINKED], ids=lambda page: page.name)
def test_a_term_links_to_the_glossary_where_it_is_first_used(page):
    prose = re.sub(r"(?sm)```.*?```|`[^`]*`|^#[^\n]*|\*\*.*?\*\*", "", page.read_text("utf-8"))
    prose = re.sub(r"\[[^]]*]\((?![^)]*glossary.md#)[^)]*\)", "", prose)  # links to other pages
    for term in re.findall(r"(?m)^### (.*)", (ROOT / "docs/glossary.md").read_text("utf-8")):
        spellings = f"{term}|{term if term.isupper() else term.lower()}".replace(" ", r"\s")
        first = re.search(rf"\b(?:{spellings})s?\b(]\()?", prose)
        assert not first or first[1] or (term == "Kernel" and page.name in ABOUT_LINUX), term


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_limit_is_stated_with_its_value():
    rows = (ROOT / "docs/limits.md").read_text("utf-8").splitlines()
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            spellings = f"{value:,}", f"{value / 2**20:g} MiB", f"{value / 2**30:g} GiB"
            assert any(
                f"`{name}`" in row and any(f"| {text} " in row for text in spellings) for row in rows
            ), name
