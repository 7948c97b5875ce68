"""Apple's layers through the helper and the virtual device."""

from tests.layer_cases import assert_replays, layer_program, runnable_cases


def test_every_case_for_the_m1_comes_through(corpus, plug_in, target):
    plug_in()
    device = target("local")
    for name in runnable_cases(corpus, "H13"):
        assert_replays(corpus, name, layer_program(corpus, name, ".hwx"), device)
