import pytest

from decoders import limits
from decoders.building import samples
from decoders.containers import decode_program
from decoders.patches import RemoveTask
from tests.hardware_results import edited_program, records
from tests.programs import edited, sample
from workbench.replay.job import JobResult, Source, Status
from workbench.replay.preflight import blocking, check
from workbench.replay.run import replay


class Device:
    """Stands for hardware, and notes what reaches it."""

    name = "bench"

    def __init__(self):
        self.jobs = []

    def run(self, job, progress):
        self.jobs.append(job)
        return JobResult(Source.VIRTUAL, Status.HANG, message="timed out")


def test_all_recorded_hangs_are_blocked_but_can_be_forced(corpus):
    for case in records(corpus)["hangs"]:
        findings = check(edited_program(corpus, case))
        assert blocking(findings) and not blocking(findings, force=True), case["label"]


def test_real_programs_and_harmless_edits_pass(corpus):
    paths = [*corpus.glob("programs/*"), *corpus.glob("streams/*")]
    assert len(paths) > 40
    assert not [path.name for path in paths if blocking(check(decode_program(path.read_bytes())))]
    assert not [
        case["label"]
        for case in records(corpus)["no_effect"]
        if blocking(check(edited_program(corpus, case)))
    ]


@pytest.mark.parametrize("name", ["add", "relu", "sigmoid", "edges", "matvec", "chain", "cnn_layer"])
def test_samples_have_no_findings(name):
    assert check(sample(name)) == []


@pytest.mark.parametrize(
    ("edit", "severity", "field"),
    [
        ("Din=0", "hang", "Common.InDepth.Din"),
        ("Dout=0", "hang", "Common.OutDepth.Dout"),
        ("NumGroups=0", "hang", "Common.GroupConvCfg.NumGroups"),
        ("TileHeight=0", "hang", "Common.TileCfg.TileHeight"),
        ("ConvCfg=0", "hang", "Common.ConvCfg"),
        ("TileDMASrc.Fmt=0", "hang", "TileDMASrc.Fmt"),
        ("TileDMADst.Fmt=0", "hang", "TileDMADst.Fmt"),
        ("Cout.Cout=2", "hang", "Common.Cout.Cout"),
        ("TileDMASrc.DMAConfig.En=0", "hang", "TileDMASrc.DMAConfig.En"),
        ("TileDMADst.DMAConfig.En=0", "hang", "TileDMADst.DMAConfig.En"),
        ("ResultType=0", "hang", "L2.ResultCfg.ResultType"),
        ("NonlinearMode=2", "hang", "KernelDMASrc.CoeffDMAConfig[0].En"),
        ("PatchWidth=4", "hang", "Common.PatchCfg"),
        ("TaskType=3", "hang", "PE.Cfg.SecSrc"),
        ("SourceChannelStride.Stride=9", "hang", "L2.SourceChannelStride.Stride"),
        ("WBase=9", "error", "Header.WBase"),
        ("RBE0=0", "error", "Header.RBE0"),
        ("TileDMADst.BaseAddr.Addr=254", "error", "TileDMADst.BaseAddr.Addr"),
        ("CoeffDMAConfig[3].En=1", "error", "Header.KBE0"),
        ("NextPointer=4", "error", None),
        ("EON=0", "warning", "Header.EON"),
        ("ENE=3", "warning", "Header.ENE"),
        ("TaskType=7", "warning", "Common.Cfg.TaskType"),
    ],
)
def test_a_finding_names_its_task_and_field(edit, severity, field):
    worst = check(edited(sample("relu"), edit))[0]
    assert (worst.severity, worst.task, worst.field) == (severity, 0, field)


def test_dma_may_reach_the_last_line_of_its_buffer():
    (finding,) = check(edited(sample("relu"), "TileDMADst.BaseAddr.Addr=253"))
    assert (finding.severity, finding.field) == ("warning", "TileDMADst.BaseAddr.Addr")
    assert "y is declared as 1x1x1x77" in finding.message


def test_a_kernel_stream_must_lie_in_the_weights():
    assert "past the end" in check(edited(sample("sigmoid"), "CoeffBaseAddr[0].Addr=1"))[0].message
    assert "--weights" in check(decode_program(sample("sigmoid").chain.data))[0].message


def test_reading_scratch_that_nothing_wrote_is_a_warning():
    (finding,) = check(sample("chain").patched(RemoveTask(0)))
    assert (finding.severity, finding.task) == ("warning", 0)


def test_tasks_that_are_alike_share_a_finding():
    program = decode_program(samples.long_chain(4))
    for task in (1, 2):
        program = edited(program, "Din=0", task=task)
    (finding,) = check(program)
    assert finding.task == 1 and "1 more like it" in finding.message


def test_the_limit_on_a_jobs_buffers(monkeypatch):
    total = 4 * 0x4000 + 0x274
    monkeypatch.setattr(limits, "MAX_JOB_BYTES", total)
    assert check(sample("add")) == []
    monkeypatch.setattr(limits, "MAX_JOB_BYTES", total - 1)
    assert f"limit of {total - 1:,}" in blocking(check(sample("add")))[0].message


@pytest.mark.parametrize(
    ("edit", "force", "sent"),
    [
        ("Din=0", False, False),
        ("Din=0", True, True),
        ("WBase=9", True, False),
        ("MACCfg.OpMode=5", False, True),
    ],
)
def test_what_reaches_a_device(edit, force, sent):
    device = Device()
    done = replay(edited(sample("relu"), edit), device, force=force)
    assert bool(device.jobs) == sent
    assert (done.status, done.source) == (("hang", "virtual") if sent else ("refused", None))
