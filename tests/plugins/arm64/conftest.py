import pytest

from tests.plugins.arm64.accessors import COMPILERS, build
from tests.workbench.ui.conftest import context, make_window, open_file, window  # noqa: F401

DRIVER = """
struct ane { long lock; char *engine; unsigned count; };
struct td { unsigned low : 2, mode : 3, rest : 27; unsigned pad; unsigned a : 8; int bias : 6; };
extern "C" {
void log_mmio(unsigned value);
void set_mode(td *t, unsigned v) { t->mode = v; }
unsigned get_mode(td *t) { return t->mode; }
void set_bias(td *t, int v) { t->bias = v; }
int get_bias(td *t) { return t->bias; }
__attribute__((noinline)) void tm_push(ane *a, unsigned v) {
    a->count++;
    log_mmio(v);
    asm volatile("dmb oshst; str %w0, [%1]" : : "r"(v), "r"(a->engine + 8) : "memory");
}
void tm_run(ane *a) { tm_push(a, 5); tm_push(a, 6); }
}
"""


@pytest.fixture
def compile_to(require_tool, tmp_path):
    """`compile_to("x.o", source, "clang", "-O2")` gives the path of an ARM64 file."""

    def compile_source(name, source, compiler="gcc", *flags):
        require_tool("aarch64-linux-gnu-g++" if compiler == "gcc" else COMPILERS[compiler][0])
        return build(source, tmp_path / name, compiler, *flags)

    return compile_source


@pytest.fixture
def driver(compile_to):
    """Unlinked and with a section for each function, as a kernel module may be."""
    return compile_to("ane.ko", DRIVER, "gcc", "-O2", "-ffunction-sections")
