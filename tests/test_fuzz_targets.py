"""Each fuzzer's seeds are accepted, and a few seeded mutations of them end in a result or a clear error."""

import random

import pytest

from fuzz import targets


@pytest.mark.parametrize("name", targets.NAMES)
def test_a_parser_survives_its_seeds_cut_and_changed(name):
    target, generator = targets.load(name), random.Random(0)
    seeds = target.seeds()
    assert seeds
    target.check(seeds[0])
    for seed in generator.choices(seeds, k=12):
        changed = bytearray(seed)
        for _ in range(3 * bool(seed)):
            changed[generator.randrange(len(seed))] = generator.randrange(256)
        targets.survive(target, bytes(changed))
        targets.survive(target, seed[: generator.randrange(len(seed) + 1)])
