import subprocess
import sys

import pytest

GOOD = """
import click
def register(api):
    api.add_command("hello", "Say hello.", click.command()(lambda: print("hello")))
"""


def test_the_manuals_example_adds_a_command(example, anewb, samples):
    assert anewb("engines", samples / "add.hwx").out == "PE: 1\n"
    assert "Count the tasks of each engine." in anewb("--help").out
    missing = anewb("engines", "missing.hwx")
    assert (missing.status, "switched off" in missing.err) == (2, False)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("def register(api:", "SyntaxError"),
        ("import not_installed", "No module named 'not_installed'"),
        ("raise SystemExit(3)", "SystemExit: 3"),
        ("x = 1", "no attribute 'register'"),
        ("def register(api): api.require(99)", "needs plugin API 99, and this workbench has"),
        ("def register(api): api.add_command('show', '', None)", "already has a command called show"),
        ("def register(api): api.add_command('disasm', '', None)", "the plugin arm64 already has"),
        ("def register(api): api.add_command('half', '', None); 1 / 0", "ZeroDivisionError"),
        (
            "from workbench.plugin_api import Field, Space\n"
            "def register(api): api.add_fields([Field('H13', Space.TASK, 0x8800, '', '', 'Mine', 2, 1)])",
            "would overlap PE.Cfg.OpMode",
        ),
    ],
)
def test_one_that_fails_is_switched_off_and_the_rest_go_on(install, anewb, source, cause):
    install("bad", source)
    install("good", GOOD)
    listed = anewb("plugins", "--json")
    plugins = {plugin["name"]: plugin for plugin in listed.json["plugins"]}
    assert [name for name, plugin in plugins.items() if not plugin["enabled"]] == ["bad"]
    assert cause in plugins["bad"]["error"] and plugins["bad"]["error"] in listed.err
    assert anewb("hello").out == "hello\n"
    assert "half" not in anewb("--help").out.split()
    assert "Traceback" in anewb("plugins", "--verbose").out


def test_a_command_that_crashes_gives_a_message(install, anewb):
    install("bad", GOOD.replace('print("hello")', "{}['key']"))
    outcome = anewb("hello")
    assert outcome.status == 2
    assert outcome.err.endswith("is switched off: running the command hello: KeyError: 'key'\n")


def test_a_package_is_imported_only_as_far_as_it_is_used(install, anewb):
    install("kit/__init__", "def register(api): api.add_command('late', 'Later.', '.late:command')")
    install("kit/late", "import click\nprint('imported')\ncommand = click.command()(lambda: None)")
    assert "imported" not in anewb("--help").err
    assert anewb("late").err == "imported\n"


def test_fields_appear_in_commands(install, anewb, samples):
    install(
        "depth",
        """
        from workbench.plugin_api import Field, Space
        def register(api):
            api.add_fields([Field("H13", Space.TASK, 0x30, "", "", "Depth", lsb=8, width=6)])
        """,
    )
    task = anewb("show", samples / "add.hwx", "--fields", "--json").json["tasks"][0]
    assert task["fields"]["Common.0x00030.Depth"] == 0


def test_readers_give_programs_and_traces(install, anewb, samples, tmp_path):
    install("aa_crashing", "def register(api): api.add_reader('crash', lambda head: 1 / 0, None)")
    install(
        "formats",
        """
        import struct
        from workbench.plugin_api import Access, WorkbenchError
        def accesses(stream):
            if len(body := stream.read()[4:]) % 12:
                raise WorkbenchError("it is cut short")
            for address, value in struct.iter_unpack("<QI", body):
                yield Access("write", address, value, pc=0x1000)
        def register(api):
            api.add_reader("wrapped", lambda head: head[:4] == b"WRAP", lambda stream: stream.read()[4:])
            api.add_reader("pokes", lambda head: head[:4] == b"POKE", accesses)
        """,
    )
    (tmp_path / "a").write_bytes(b"WRAP" + (samples / "add.hwx").read_bytes())
    shown = anewb("show", tmp_path / "a", "--json")
    assert (shown.json["tasks"][0]["operation"], "aa_crashing" in shown.err) == ("add", True)
    (tmp_path / "b").write_bytes(b"POKE" + (0x26BC24008).to_bytes(8, "little") + b"\5\4\0\0")
    trace = anewb("trace", tmp_path / "b", "--events", "--json").json
    (event,) = trace["events"]
    assert (trace["format"], int(event["value"], 16), event["register"].endswith("PUSH")) == (
        "pokes",
        0x405,
        True,
    )
    (tmp_path / "c").write_bytes(b"POKE1")
    assert anewb("trace", tmp_path / "c").err == "anewb: it is cut short\n"


def test_a_target_runs_jobs(install, anewb, samples):
    install(
        "ones",
        """
        from workbench.plugin_api import JobResult, Source, Status
        class Ones:
            def __init__(self, name): self.name = name
            def close(self): pass
            def run(self, job, progress):
                filled = {slot: b"\\0\\x3c" * (len(job.buffers[slot]) // 2) for slot in job.read_back}
                return JobResult(Source.MODEL, Status.OK, filled) if self.name == "ones" else None
        def register(api): api.add_target("ones", Ones)
        """,
    )
    result = anewb("replay", samples / "add.hwx", "--target", "ones", "--json").json
    assert (result["status"], result["source"], result["outputs"][0]["written"]) == ("ok", "model", 64)
    broken = anewb("replay", samples / "add.hwx", "--target", "ones:broken")
    assert (broken.status, "not a JobResult" in broken.err) == (2, True)


def write_distribution(folder):
    (folder / "extra-1.dist-info").mkdir(parents=True)
    (folder / "extra-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
    (folder / "extra-1.dist-info/entry_points.txt").write_text(
        "[anewb.plugins]\nextra = extra_plugin:register\n"
    )
    (folder / "extra_plugin.py").write_text(GOOD)


def test_entry_points_are_found(anewb, tmp_path, monkeypatch):
    write_distribution(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert anewb("hello").out == "hello\n"


def test_nothing_loads_from_the_working_directory_and_help_stays_light(tmp_path):
    write_distribution(tmp_path)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins/__init__.py").write_text("print('from the working directory')")
    script = "import sys; from workbench.cli.main import run; run(['--help']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    words = set(done.stdout.split())
    assert {"correlate", "disasm", "dataflow", "roofline"} <= words
    assert not words & {"hello", "directory", "numpy", "capstone", "PySide6", "sqlalchemy"}
    assert not [word for word in words if word.startswith("plugins.") and word.count(".") > 1]


def test_what_a_plugin_prints_as_it_loads_stays_out_of_json(install, anewb, samples):
    install("chatty", "print('hello')\ndef register(api): print('again')\n")
    done = anewb("dataflow", samples / "add.hwx", "--json")
    assert (done.json["edges"], done.err) == ([], "hello\nagain\n")
