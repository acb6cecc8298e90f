"""This module names the types of the engine's arrays.

They are numpy's or memoryviews. The engine can do without numpy, since uploads that are built on `house:search`
must go on working on servers that give them none.
"""

from array import array
from collections.abc import Iterable
from typing import Annotated, Any

# A kernel's arrays must be contiguous, and have the type that the text gives in numba's notation.
Vector = Annotated[Any, "int64[::1]"]
Matrix = Annotated[Any, "int64[:, ::1]"]
Scores = Annotated[Any, "int32[:, :, ::1]"]
Floats = Annotated[Any, "float64[::1]"]
Weights = Annotated[Any, "int8[:, ::1]"]


def integers(values: Iterable[int], *shape: int) -> Any:
    """This function returns a `Vector`, or with a shape a `Matrix`."""
    flat = memoryview(array("q", values))
    return flat.cast("B").cast("q", shape) if shape else flat
