"""What the sort instructions compute, against NumPy's stable sort."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

pytestmark = [
    pytest.mark.parametrize("soc", ["ascend910b", "ascend950"]),
    pytest.mark.parametrize("dtype", ["float16", "float32"]),
]
INDICES_AT = 4096


@pytest.fixture
def scores(dtype):
    """With many ties, and both infinities."""
    values = np.random.default_rng(0).integers(-20, 20, 2048).astype(dtype)
    values[[5, 70]], values[[6, 40]] = np.inf, -np.inf
    return values


@pytest.fixture
def words(instruction, scores, soc):
    def run(name, *integers, **settings):
        indices = np.arange(len(scores), dtype="uint32")
        options = {"b": indices, "result": "uint32", "source": "sorts.asc", "soc": soc}
        return instruction(name, scores, *integers, **options, **settings)

    return run


def descending(scores, positions):
    positions = np.asarray(positions)
    return positions[np.argsort(-scores[positions], kind="stable")]


def heads(scores, lengths):
    return np.concatenate([descending(scores, range(32 * q, 32 * q + 32))[:n] for q, n in enumerate(lengths)])


def assert_records(dst, scores, expected):
    assert_array_equal(dst[INDICES_AT:][: len(expected)], expected)
    assert_array_equal(dst.view(scores.dtype)[: len(expected)], scores[expected])


def test_sort32_sorts_each_group_stably(words, scores):
    assert_records(words("Sort32", 5), scores, heads(scores, [32] * 5))


@pytest.mark.parametrize("groups", [1, 7, 64])
def test_a_full_sort(words, scores, groups):
    assert_records(words("Sort", groups), scores, descending(scores, range(32 * groups)))


@pytest.mark.parametrize(
    ("lengths", "valid"), [((32, 5, 0, 17), 15), ((8, 9, 10, 32), 7), ((1, 32, 3, 3), 3)]
)
def test_a_merge_takes_the_valid_queues(words, scores, lengths, valid):
    expected = descending(scores, heads(scores, lengths[: valid.bit_count()]))
    assert_records(words("MrgSort", *lengths, valid, 1), scores, expected)


def test_repeats_merge_four_queues_each(words, scores):
    expected = np.concatenate([descending(scores, range(at, at + 128)) for at in (0, 128, 256)])
    assert_records(words("MrgSort", 32, 32, 32, 32, 15, 3), scores, expected)


def test_a_merge_stops_at_the_end_of_a_queue(words, scores):
    lengths = 32, 20, 9, 32
    merged = descending(scores, heads(scores, lengths))
    expected = merged[: 1 + np.flatnonzero(merged // 32 == 2)[-1]]
    dst = words("MrgSortUntilExhausted", *lengths)
    assert_records(dst, scores, expected)
    assert not dst[INDICES_AT + len(expected) : -4].any()
    assert_array_equal(dst[-4:], np.bincount(expected // 32))


def test_each_sorts_two_records_a_cycle(words, soc, tmp_path):
    words("MrgSort", 32, 32, 32, 32, 15, 8, profile=tmp_path / "profile", detail=1)
    launch = json.loads((tmp_path / "profile").read_text())
    cycles = {each["name"]: each["cycles"] for each in launch["detail"]["instructions"]}
    assert (
        cycles["Sort32"] == cycles["MrgSort"] == 1024 / 2 + (22 if soc == "ascend910b" else 35)
    )  # with the start-up
