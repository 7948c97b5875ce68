from hypothesis import given
from hypothesis import strategies as st

from workbench.replay.bisection.search import HALVES, SEVENTHS, first_bad, largest_set, minimal_set


def asked_of(culprits, unrunnable=lambda mixture: False):
    answers = {}

    def is_bad(mixture):
        return answers.setdefault(tuple(mixture), culprits <= set(mixture) and not unrunnable(mixture))

    return is_bad, answers


def test_any_of_500_is_found_in_20_questions_with_at_most_4_bad_answers():
    for culprit in range(500):
        answers = []

        def is_bad(number, culprit=culprit, answers=answers):
            answers.append(number >= culprit)
            return answers[-1]

        assert first_bad(-1, 499, is_bad, SEVENTHS) == culprit
        assert len(answers) <= 20 and sum(answers) <= 4


def test_any_one_of_45_takes_at_most_15_mixtures_of_which_3_are_bad():
    for culprit in range(45):
        is_bad, answers = asked_of({culprit})
        assert minimal_set(range(45), is_bad, SEVENTHS) == [culprit]
        assert len(answers) <= 15 and sum(answers.values()) <= (3 if culprit else 1)


@given(st.sets(st.integers(0, 199), min_size=1, max_size=6), st.sampled_from([HALVES, SEVENTHS]))
def test_culprits_that_act_only_together_are_found_exactly(culprits, parts):
    assert minimal_set(range(200), asked_of(culprits)[0], parts) == sorted(culprits)


@given(st.lists(st.integers(0, 44), min_size=3, max_size=3, unique=True))
def test_two_changes_that_run_only_together_are_not_blamed(numbers):
    culprit, one, other = numbers
    is_bad, _ = asked_of({culprit}, lambda mixture: (one in mixture) != (other in mixture))
    assert minimal_set(range(45), is_bad, SEVENTHS) == [culprit]


def test_nothing_is_blamed_if_no_mixture_is_bad():
    is_bad, answers = asked_of({99})
    assert minimal_set(range(45), is_bad, SEVENTHS) is None and len(answers) <= 15
    assert minimal_set([], is_bad, SEVENTHS) is None


@given(st.sets(st.integers(0, 29)))
def test_the_largest_set_leaves_out_just_what_fails(failing):
    assert largest_set(range(30), failing.isdisjoint) == sorted(set(range(30)) - failing)
