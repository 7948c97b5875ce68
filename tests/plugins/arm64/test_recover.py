import pytest

from plugins.arm64.binary import open_binary
from plugins.arm64.names import pairing_key, qualified_name, split_accessor_name
from plugins.arm64.recover import recover
from tests.plugins.arm64.accessors import COMPILERS, generate

DECOYS = """
struct S { unsigned a : 3, b : 5, c : 24; unsigned d, e; S *next; };
unsigned global;
extern "C" {
void elsewhere(S *);
void set_two(S *s, unsigned v) { s->a = v; s->c = v; }
void set_both(S *s, unsigned v, unsigned w) { s->a = v; s->b = w; }
void set_sum(S *s, unsigned v) { s->b += v; }
void set_one_less(S *s, unsigned v) { s->b = v - 1; }
void set_inverse(S *s, unsigned v) { s->b = ~v; }
void set_toggled(S *s, unsigned v) { s->b ^= v; }
void set_by_or(S *s, unsigned v) { s->d |= v << 4; }
void set_constant(S *s) { s->b = 9; }
void set_indexed(unsigned *p, unsigned i, unsigned v) { p[i] = v; }
void set_through(S *s, unsigned v) { s->next->b = v; }
void set_global(unsigned v) { global = v; }
void set_and_call(S *s, unsigned v) { s->b = v; elsewhere(s); s->e = 0; }
void set_if_and_call(S *s, unsigned v) { if (v < 9) { s->b = v; elsewhere(s); } }
unsigned get_or_ask(S *s, int ask) { if (ask) elsewhere(s); return s->b; }
void set_either(S *s, unsigned v, int which) { if (which) s->a = v; else s->b = v; }
void set_swapped(S *s, unsigned v) { s->d = __builtin_bswap32(v); }
void set_copy(S *s, S *t) { s->b = t->b; }
unsigned get_sum(S *s) { return s->a + s->b; }
unsigned get_one_more(S *s) { return s->b + 1; }
unsigned get_scattered(S *s) { return s->d & 0x505; }
unsigned get_shifted(S *s, unsigned n) { return s->d >> n & 7; }
unsigned get_is_five(S *s) { return s->b == 5; }
unsigned get_through(S *s) { return s->next->b; }
unsigned get_global() { return global; }
unsigned get_counted(S *s) { return s->d++; }
unsigned get_length(S *s) { unsigned n = 0; for (; s; s = s->next) n++; return n; }
S *get_next(S *s) { return s->next; }
unsigned *get_address(S *s) { return &s->e; }
}
"""


def recovered(path):
    accessors = recover(open_binary(path))
    return {
        qualified_name(a.function.name).rpartition("::")[2]: (a.offset, a.lsb, a.width) for a in accessors
    }


@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_random_layouts_are_recovered_exactly_with_none_wrong(compile_to, compiler, level):
    source, truth = generate(f"{compiler}{level}", count=30)
    found = recovered(compile_to("a.o", source, compiler, level))
    assert found.items() <= truth.items()
    assert len(found) >= 0.95 * len(truth) > 300


def test_unoptimised_code_goes_through_the_stack(compile_to):
    source, truth = generate(0, count=4)
    assert recovered(compile_to("a.o", source, "clang", "-O0")) == truth


def test_a_setter_or_a_getter_is_enough_by_itself(compile_to):
    source, truth = generate(1, ("words", "masks"))
    binary = open_binary(compile_to("a.o", source, "clang", "-O2"))
    alone = {f.name: recover(binary, [f]) for f in binary.functions}
    assert {name: (a.offset, a.lsb, a.width) for name, (a,) in alone.items()} == truth


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_what_is_no_plain_accessor_is_not_reported(compile_to, compiler):
    assert recovered(compile_to("a.o", DECOYS, compiler, "-O2")) == {}


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", ()), ("gcc", ("-fPIC", "-shared")), ("clang", ()), ("clang-macho", ())]
)
def test_a_range_check_may_log_and_return(compile_to, compiler, flags):
    source = """
    struct S { unsigned pad, a : 3, b : 9, c : 20; };
    extern "C" {
    void report(const char *, ...);
    bool set_b(S *s, long v) {
        if (v < 0 || v > 511) { report("%ld", v); return false; }
        s->b = v; return true;
    }
    void set_a(S *s, unsigned v) { if (v > 7) report("too large"); else s->a = v; }
    }
    """
    path = compile_to("a.o", source, compiler, "-O2", *flags)
    assert recovered(path) == {"set_b": (4, 3, 9), "set_a": (4, 0, 3)}


def test_checks_signs_and_scaled_values_are_followed(compile_to):
    source = """
    [[noreturn]] void fail(const char *);
    template <unsigned N> struct Td {
        void *vtable; unsigned on : 1, stride : 20; int bias : 7;
        void SetStride(unsigned long v); void SetOn(int v); int GetBias() const;
    };
    template <> void Td<7>::SetStride(unsigned long v) { if (v & 63) fail("unaligned"); stride = v >> 6; }
    template <> void Td<7>::SetOn(int v) { on = v != 0; }
    template <> int Td<7>::GetBias() const { return bias; }
    """
    found = recover(open_binary(compile_to("a.o", source, "clang-macho", "-O2")))
    assert [(a.name, a.offset, a.lsb, a.width, a.remarks) for a in found] == [
        ("Stride", 8, 1, 20, "holds the value >> 6"),
        ("On", 8, 0, 1, ""),
        ("Bias", 8, 21, 7, "signed"),
    ]
    assert found[0].function.name == "Td<7u>::SetStride(unsigned long)"


@pytest.mark.parametrize(
    ("setter", "getter", "name"),
    [
        ("void Td<7u>::SetMode(unsigned int)", "Td<7u>::GetMode() const", "Mode"),
        ("ane_set_queue_id", "ane_get_queue_id", "ane_queue_id"),
        ("f12_set", "f12_get", "f12"),
        ("Td::set_mode(int)", "Td::mode()", "mode"),
        ("set_3", "get_3", "set_3"),
        ("setoffset", "getoffset", "setoffset"),
    ],
)
def test_names_lose_their_verb_and_pair_up(setter, getter, name):
    assert split_accessor_name(setter)[1] == name
    assert pairing_key(setter) == pairing_key(getter) != pairing_key(setter.replace("et", "et_other", 1))
