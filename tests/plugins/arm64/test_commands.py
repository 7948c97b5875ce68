import pytest

from workbench.notebook.project import Project


def test_recover(anewb, driver):
    result = anewb("recover", driver, "--match", "BIAS", "--json").json
    assert result["fields"][0] == {
        "function": "set_bias",
        "symbol": "set_bias",
        "address": result["fields"][0]["address"],
        "name": "bias",
        "kind": "setter",
        "offset": 8,
        "lsb": 8,
        "width": 6,
        "signed": True,
        "shift": 0,
        "pointer": "x0",
        "partner": "get_bias",
    }
    assert (list(result), result["functions"]) == (["functions", "fields", "accepted"], 2)
    assert "Setters and getters: 4 of 6 functions." in anewb("recover", driver).out


def test_disasm(anewb, driver):
    result = anewb("disasm", driver, "--symbol", "get_mode", "--json").json
    assert [each["mnemonic"] for each in result["instructions"]][1:] == ["ubfx", "ret"]
    assert list(result["instructions"][0]) == ["address", "word", "mnemonic", "operands", "comment", "mark"]
    assert [(f["function"], f["offset"], f["lsb"], f["width"]) for f in result["fields"]] == [
        ("get_mode", 0, 2, 3)
    ]
    last = result["instructions"][-1]["address"]
    assert (
        anewb("disasm", driver, "--address", last, "--count", 1).out.splitlines()[1]
        == f"=> {last}  d65f03c0  ret"
    )
    text = anewb("disasm", driver, "--symbol", "tm_push", "--access", "write").out
    assert [line.split()[3] for line in text.splitlines() if line.endswith("; the access")] == ["str"]


@pytest.mark.parametrize(
    "arguments", [[], ["--address", "0x999999"], ["--address", "2"], ["--symbol", "nowhere"]]
)
def test_disasm_refuses_a_place_that_is_not_there(anewb, driver, arguments):
    outcome = anewb("disasm", driver, *arguments, "--json")
    assert (outcome.status, list(outcome.json)) == (2, ["error"])


def test_accepts_fields_and_findings_with_their_code(anewb, driver):
    choices = ["set_bias=0x30", "set_mode=PE.Cfg", "get_mode", "get_bias=H16:0x4f00"]
    done = anewb("recover", driver, "--json", *(f"--accept={choice}" for choice in choices[:3])).json[
        "accepted"
    ]
    assert done == [
        "Defined Common.PECfg.bias",
        "Added finding #3 to PE.Cfg.OpMode, which has these bits",
        "Added finding #4",
    ]
    assert anewb("recover", driver, "--accept", choices[3]).status == 0
    with Project() as project:
        (entry, field, _), (_, later, _) = project.fields.all()
        (evidence,) = project.entries.cited(entry)
    assert (field.lsb, field.width, field.type, later.generation) == (8, 6, "int", "H16")
    assert "setter set_bias" in evidence.content.text and " bfi w" in evidence.content.text


@pytest.mark.parametrize(
    ("choice", "message"), [("tm_push", "no field was recovered"), ("set_bias=InDim", "would overlap")]
)
def test_a_refused_acceptance_writes_nothing(anewb, driver, private_home, choice, message):
    outcome = anewb("recover", driver, "--accept", choice)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert not list(private_home.rglob("*.anewb"))
