from hypothesis import given, settings

from tests.random_layers import assert_close, chains, halves, replayed, shapes


@settings(max_examples=40)
@given(chains(shapes()))
def test_random_chains_pass_the_check_and_replay_to_numpys_result(chain):
    x = halves(chain.shape)
    assert_close(replayed(chain.program(), x=x), chain.expected(x))
