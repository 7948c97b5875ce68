"""Source code for setters and getters of random bit layouts, whose truth is known."""

import random
import subprocess
from dataclasses import dataclass

COMPILERS = {
    "gcc": ["aarch64-linux-gnu-gcc"],
    "clang": ["clang", "--target=aarch64-linux-gnu"],
    "clang-macho": ["clang", "--target=arm64-apple-macos11"],
}
STYLES = ("words", "mixed", "packed", "volatile", "masks", "members")

_TYPES = {
    "unsigned char": 8,
    "unsigned short": 16,
    "unsigned": 32,
    "unsigned long long": 64,
    "signed char": 8,
    "short": 16,
    "int": 32,
    "long long": 64,
    "bool": 8,
}


@dataclass(frozen=True)
class Member:
    name: str
    type: str
    start: int  # in bits
    width: int

    @property
    def truth(self):
        return self.start // 32 * 4, self.start % 32, self.width


def layout(rng, style, prefix, count):
    """Members laid out by the ABI's rule: none crosses a unit of its own type, unless packed."""
    members, start = [], 0
    for number in range(count):
        kind = rng.choice(list(_TYPES)) if style in ("mixed", "packed") else "unsigned"
        size = _TYPES[kind]
        width = 1 if kind == "bool" else rng.choice([1, rng.randint(1, 8), rng.randint(1, min(size, 32)), 8])
        if rng.random() < 0.1 and kind != "bool":
            width = rng.choice([w for w in (8, 16, 32) if w <= size])
        if style != "packed" and start // size != (start + width - 1) // size:
            start = -(-start // size) * size
        members.append(Member(f"{prefix}f{number}", kind, start, width))
        start += width
    return members


def generate(seed, styles=STYLES, count=20):
    """C++ source, and each accessor's (offset, lsb, width) by its own name."""
    rng, lines, truth = random.Random(seed), [], {}
    for index, style in enumerate(styles):
        members, struct = layout(rng, style, f"s{index}", count), f"S{index}"
        skipped = rng.choice([0, 8, 40, 600, 40_000])
        fields = "".join(f"{m.type} {m.name} : {m.width}; " for m in members)
        padding = f"char before[{skipped}]; " * bool(skipped)
        methods = "".join(f"void Set_{m.name}(unsigned); unsigned Get_{m.name}() const; " for m in members)
        packed = "__attribute__((packed))" * (style == "packed")
        lines.append(f"struct {packed} {struct} {{ {padding}{fields}{methods * (style == 'members')} }};")
        for member in members:
            placed = Member(member.name, member.type, member.start + 8 * skipped, member.width)
            lines += _accessors(style, struct, placed)
            verbs = ("Set", "Get") if style == "members" else ("set", "get")
            truth |= {f"{verb}_{member.name}": placed.truth for verb in verbs}
    return "\n".join(lines), truth


def _accessors(style, struct, member):
    name, (offset, lsb, width) = member.name, member.truth
    largest = (1 << width) - 1
    if style == "masks":
        word, mask = f"p[{offset // 4}]", f"{largest << lsb:#x}u"
        return [
            f'extern "C" void set_{name}(unsigned *p, unsigned v)',
            f"{{ {word} = {word} & ~{mask} | v << {lsb} & {mask}; }}",
            f'extern "C" unsigned get_{name}(unsigned *p) {{ return ({word} & {mask}) >> {lsb}; }}',
        ]
    if style == "members":
        return [
            f"void {struct}::Set_{name}(unsigned v) {{ if (v > {largest}u) __builtin_trap(); {name} = v; }}",
            f"unsigned {struct}::Get_{name}() const {{ return {name}; }}",
        ]
    pointer = f"{'volatile ' * (style == 'volatile')}{struct} *p"
    return [
        f'extern "C" void set_{name}({pointer}, {member.type} v) {{ p->{name} = v; }}',
        f'extern "C" {member.type} get_{name}({pointer}) {{ return p->{name}; }}',
    ]


def build(source, output, compiler="gcc", *flags):
    """Compile C++ to an object file; or, with `-shared`, to a library."""
    stage = ["-nostdlib"] if "-shared" in flags else ["-c"]
    command = [*COMPILERS[compiler], "-w", *stage, *flags, "-x", "c++", "-", "-o", output]
    subprocess.run(command, input=source.encode(), check=True, stderr=subprocess.DEVNULL, timeout=120)
    return output
