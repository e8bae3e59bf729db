"""The Arrow type for JSON values, found from the values themselves.

Arrow's own inference rounds integers beyond 2^63, stops at a key whose type changes, and makes a
column of every key of every object.
"""

import json
import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain
from types import NoneType
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

EXACT_IN_FLOAT = 2**53
"""A float holds every integer up to this size."""
FEW_KEYS = 100
"""Objects with no more keys than this among them are always a struct."""


@dataclass
class Shape:
    """What has been seen of the values under one key, in all the rows so far."""

    kinds: set[type] = field(default_factory=set)
    """The Python types of the values that are not null."""
    lowest_integer: int = 0
    highest_integer: int = 0
    items: "Shape | None" = None
    """That of the items of lists."""
    members: "dict[str, Shape]" = field(default_factory=dict)
    """That of the values under each key of objects."""
    most_keys: int = 0
    """In any one object."""
    map_values: "Shape | None" = None
    """Takes the place of `members` where the keys are data, such as words or user names."""
    is_text: bool = False
    """Whether these are strings, or values that no other type holds exactly."""
    null_is_nan: bool = False

    def add(self, values: list[Any]) -> None:
        """Take in values as `json.loads` gives them."""
        kinds = set(map(type, values)) - {NoneType}
        self.kinds |= kinds
        if int in kinds:
            integers = [value for value in values if type(value) is int]
            self.lowest_integer = min(self.lowest_integer, min(integers))
            self.highest_integer = max(self.highest_integer, max(integers))
        self.is_text = self.is_text or self._needs_text()
        if self.is_text:
            return
        if list in kinds:
            self.items = self.items or Shape()
            self.items.add(list(chain.from_iterable(filter(None, values))))
        if dict in kinds:
            self._add_objects(list(filter(None, values)))

    def add_members(self, objects: list[dict[str, Any]]) -> None:
        """Take in objects, each key of which is to stay a column."""
        self.kinds.add(dict)
        by_key = defaultdict(list)
        for one_object in objects:
            for key, value in one_object.items():
                by_key[key].append(value)
        for key, values in by_key.items():
            self.members.setdefault(key, Shape()).add(values)

    def add_array(self, array: pa.Array) -> None:
        """Take in values of this shape's own type. Only the range of their integers is news."""
        if pa.types.is_integer(array.type):
            self.add(list(pc.min_max(array).as_py().values()))
        elif pa.types.is_struct(array.type):
            for member, values in zip(self.members.values(), array.flatten(), strict=True):
                member.add_array(values)
        elif self.items and not self.is_text:
            self.items.add_array(array.flatten())

    def with_only(self, keys: list[str]) -> "Shape":
        """Return the shape of these objects without their other keys."""
        return Shape({dict}, members={key: self.members[key] for key in keys})

    def take_nulls_for_nan(self) -> None:
        """Let a null that these objects spell out, in place of a number, become NaN."""
        for member in [self.map_values] if self.map_values else self.members.values():
            if member.kinds <= {int, float}:
                member.add([math.nan])
                member.null_is_nan = not member.is_text

    def arrow_type(self) -> pa.DataType:
        if self.is_text:
            return pa.string()
        if self.items:
            return pa.list_(self.items.arrow_type())
        if self.map_values:
            return pa.map_(pa.string(), self.map_values.arrow_type())
        if dict in self.kinds:
            return pa.struct({key: member.arrow_type() for key, member in self.members.items()})
        if float in self.kinds:
            return pa.float64()
        if int in self.kinds:
            return pa.int64() if self.highest_integer < 2**63 else pa.uint64()
        return pa.bool_() if self.kinds else pa.null()

    def column_count(self) -> int:
        """Return how many plain columns the Arrow type has."""
        inner = [self.items] if self.items else self.members.values()
        return max(1, sum(shape.column_count() for shape in inner))

    def converted(self, value: Any) -> Any:
        """Return a value of this shape as `pa.array` takes it, without keys that it lacks."""
        if value is None:
            return math.nan if self.null_is_nan else None
        if self.is_text:
            return _as_text(value)
        if self.items:
            return [self.items.converted(item) for item in value]
        if self.map_values:
            return [(key, self.map_values.converted(inner)) for key, inner in value.items()]
        if members := self.members:
            return {key: members[key].converted(value[key]) for key in value if key in members}
        return value

    def _needs_text(self) -> bool:
        lowest, highest = self.lowest_integer, self.highest_integer
        if self.kinds == {int, float}:
            return max(-lowest, highest) > EXACT_IN_FLOAT
        if self.kinds == {int}:
            fits_signed = lowest >= -(2**63) and highest < 2**63
            fits_unsigned = lowest >= 0 and highest < 2**64
            return not (fits_signed or fits_unsigned)
        return str in self.kinds or len(self.kinds) > 1

    def _add_objects(self, objects: list[dict[str, Any]]) -> None:
        if self.map_values:
            self.map_values.add([value for one in objects for value in one.values()])
            return
        self.add_members(objects)
        self.most_keys = max(self.most_keys, max(map(len, objects), default=0))
        if len(self.members) > max(FEW_KEYS, 4 * self.most_keys):
            self.map_values = _holding_all(list(self.members.values()))
            self.members = {}


def _holding_all(shapes: list[Shape]) -> Shape:
    """Return one shape for the values of all these. Lists and objects among them make it text."""
    common = Shape(set().union(*(shape.kinds for shape in shapes)))
    common.lowest_integer = min(shape.lowest_integer for shape in shapes)
    common.highest_integer = max(shape.highest_integer for shape in shapes)
    common.is_text = bool(common.kinds & {list, dict}) or common._needs_text()
    return common


def _as_text(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and math.isnan(value):
        return None  # That is how pandas marks missing text.
    return json.dumps(value, ensure_ascii=False)
