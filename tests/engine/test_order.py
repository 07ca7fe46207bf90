import numpy as np
import pytest

from seqcut.engine import order
from tests.helpers import hourly


def stream(seed=0):
    return order.random_state(seed, order.Stream.SHUFFLE)


def test_the_order_is_the_same_in_every_release(cut):
    dataset = cut(hourly(50), steps=6, split="1", seed=7, jitter=False)
    assert [dataset.arrays("train", epoch)["start"].tolist() for epoch in (0, 1, 6)] == [
        [26, 20, 14, 2, 32, 8, 38],
        [27, 3, 33, 21, 9, 39, 15],
        [1, 7, 13, 37, 43, 31, 25, 19],
    ]
    assert order.permutation(3_000_000, stream())(np.arange(4)).tolist() == [1150731, 1910876, 2763331, 285562]
    assert order.buffered(12, 4, stream())(np.arange(12)).tolist() == [0, 3, 1, 5, 4, 2, 9, 6, 10, 8, 7, 11]


def test_a_permutation_too_long_for_a_table_is_one_to_one_and_well_mixed():
    count = (1 << 20) + 12_345
    shuffled = order.permutation(count, stream())(np.arange(count))
    assert np.array_equal(np.sort(shuffled), np.arange(count))
    assert abs(np.corrcoef(shuffled, np.arange(count))[0, 1]) < 0.005
    assert abs(np.corrcoef(shuffled[1:], shuffled[:-1])[0, 1]) < 0.005


@pytest.mark.parametrize(("count", "size"), [(50, 1), (50, 7), (200, 199), (300, 40)])
def test_the_bounded_shuffle_equals_drawing_from_a_buffer(count, size, monkeypatch):
    monkeypatch.setattr(order, "_DRAWS", 64)
    random, buffer, expected = stream(3), list(range(size)), []
    for refill in range(size, count):
        slot = random.randint(0, size)
        expected.append(buffer[slot])
        buffer[slot] = refill
    expected += [buffer[slot] for slot in random.permutation(size)]
    assert order.buffered(count, size, stream(3))(np.arange(count)).tolist() == expected
