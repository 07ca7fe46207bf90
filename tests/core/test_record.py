from dataclasses import FrozenInstanceError, field, replace

import pytest

from seqcut.core.record import record


@record
class Point:
    x: int
    note: str = field(default="", compare=False)


def test_a_record_is_a_value_as_a_frozen_dataclass_is():
    point = Point(1, "one")
    assert point == Point(1) != replace(point, x=2) and point != (1,) and hash(point) == hash(Point(1))
    with pytest.raises(FrozenInstanceError):
        point.x = 2


def test_a_record_prints_its_fields():
    assert repr(Point(1, "one")) == "Point(x=1, note='one')"


@pytest.mark.parametrize(("positional", "named"), [((), {}), ((1, "a", 2), {}), ((1,), {"x": 2}), ((1,), {"y": 2})])
def test_a_record_takes_each_of_its_fields_once_and_no_other(positional, named):
    with pytest.raises(TypeError):
        Point(*positional, **named)
