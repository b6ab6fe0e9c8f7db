import numpy as np
import pytest

from optsched.analysis.resampling import FEWEST_FUNCTIONS, function_of, geometric_mean_of, mean_of
from optsched.core.region import Origin


def sample(generator: np.random.Generator, functions: int) -> tuple[list[float], list[str]]:
    """Values around 0, which differ much more between functions than within one."""
    function_of = np.repeat(np.arange(functions), generator.integers(3, 9, functions))
    values = generator.normal(size=functions)[function_of] + generator.normal(0, 0.2, len(function_of))
    return values.tolist(), [f"f{each}" for each in function_of]


@pytest.mark.parametrize("functions", [6, 20])
def test_the_interval_holds_the_true_mean_nineteen_times_in_twenty(functions: int) -> None:
    generator = np.random.default_rng(1)
    misses = sum(mean_of(*sample(generator, functions)).excludes(0) for _ in range(200))
    assert 3 <= misses <= 18


def test_more_copies_of_each_function_add_no_confidence() -> None:
    values, functions = sample(np.random.default_rng(2), 12)
    assert mean_of(values * 10, functions * 10).interval == pytest.approx(mean_of(values, functions).interval)


def test_it_repeats_in_any_order_and_follows_its_seed() -> None:
    values, functions = sample(np.random.default_rng(3), 12)
    found = mean_of(values, functions)
    assert found.mean == pytest.approx(np.mean(values))
    assert mean_of(values[::-1], functions[::-1]).interval == pytest.approx(found.interval)
    assert mean_of(values, functions, seed=1).interval != found.interval


def test_few_functions_give_no_interval_and_exclude_nothing() -> None:
    found = mean_of(*sample(np.random.default_rng(4), FEWEST_FUNCTIONS - 1))
    assert found.interval is None
    assert not found.excludes(100)


def test_a_gain_and_an_equal_loss_cancel_in_the_geometric_mean() -> None:
    found = geometric_mean_of([2, 0.5] * 4, list("abcdefgh"))
    assert found.mean == pytest.approx(1)
    assert not found.excludes(1)
    assert geometric_mean_of([1.1, 1.2] * 4, list("abcdefgh")).excludes(1)


def test_the_instances_of_a_template_are_one_function() -> None:
    groups = [
        ["_Z4gemmILi64EEvPf", "_Z4gemmILi128EEvPf", "_ZL4gemmIdEvPT_", "void gemm<2>(float*, int)"],
        ["_ZN2ck4gemmILi64EEEvPf", "_ZN2ck4gemmIfLi2EEEvPT_", "void ck::gemm<float, 2>(float*)"],
        ["_ZN2ck7softmaxILi64EEEvPf"],
        ["_Z6reducePf"],
        ["_Z4scanPf"],
        ["void (anonymous namespace)::norm<1>(int)", "void (anonymous namespace)::norm<2>(int)"],
        ["gemm_64"],
    ]
    found = [{function_of(Origin(function=name), "") for name in group} for group in groups]
    assert [len(each) for each in found] == [1] * len(groups)
    assert len(set.union(*found)) == len(groups)
