"""The search, on made-up times whose best is known."""

import math

import pytest
from support.specs import plan, spec

from opgen.cli.tuning import show
from opgen.speed.search import Choices, Search
from opgen.speed.tuning import Outcome


def best(time, current=Choices(), kept=()):  # noqa: B008
    search = Search(lambda choices: (t,) if (t := time(choices)) else None, [1 << 20], 48, least_gain=0.01)
    return search.best(current, kept)


def valley(choices):
    tile, cores = choices.tile_elems or 16384, choices.max_cores or 48
    return 10 + abs(math.log2(tile / 2048)) + abs(math.log2(cores / 12))


def test_it_finds_the_best_and_states_nothing_more():
    assert best(valley) == Choices(max_cores=12, tile_elems=2048)


def test_a_choice_that_pays_only_after_another():
    def time(choices):
        return 10 - (choices.tile_elems == 4096) * (1 + (choices.buffers == 3))

    assert best(time) == Choices(buffers=3, tile_elems=4096)


def test_of_values_with_one_effect_the_least_extreme_is_offered():
    assert best(lambda c: 5 if (c.min_elems_per_core or 1 << 20) <= 16384 else 10).min_elems_per_core == 4096


def test_what_is_refused_is_not_offered():
    assert best(lambda c: None if c.tile_elems == 2048 else valley(c)).tile_elems == 3072


def test_a_small_gain_is_not_offered():
    def time(choices):
        return 99.5 if choices.buffers == 3 else 100

    assert best(time) == Choices()
    assert best(time, Choices(max_cores=40)) == Choices(max_cores=40)


def test_the_planner_is_preferred_to_a_slow_spec():
    assert best(lambda c: 20 if c.max_cores == 1 else 10, Choices(max_cores=1)) == Choices()


def test_a_kept_key_stays():
    assert best(valley, Choices(max_cores=2), ["max_cores"]) == Choices(max_cores=2, tile_elems=2048)
    assert best(valley, Choices(), ["max_cores"]) == Choices(tile_elems=2048)


@pytest.mark.parametrize(
    ("tiling", "offered", "verdict"),
    [
        ({}, Choices(), "Nothing beats the planner's tiling by 1%."),
        ({}, Choices(buffers=3), "tiling: {buffers: 3} takes 50.0% less modelled time."),
        ({"max_cores": 1}, Choices(), "The planner's own tiling takes 75.0% less modelled time."),
    ],
)
def test_the_table_is_ranked_and_ends_in_a_verdict(capsys, tiling, offered, verdict):
    tried = {Choices(): (4.0, 2.0), Choices(max_cores=1): (64.0, 2.0), Choices(buffers=3): (1.0, 2.0)}
    outcome = Outcome("modelled", "chip", ["a", "b"], 0.01, tried, offered)
    show(outcome, plan(spec("op(Tensor x) -> Tensor", "x", tiling=tiling))[0].operator.spec, is_written=False)
    text = capsys.readouterr().out
    assert text.index(" 1.00 ") < text.index(" 4.00 ") < text.index(" 64.00 ")
    assert verdict in text and ("--write" in text) == ("less" in verdict)
