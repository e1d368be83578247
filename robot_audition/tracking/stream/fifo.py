"""A FIFO queue of array rows."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

SPARE_ROWS = 1024  # so that small appends seldom allocate


class Fifo:
    """The queued rows are `array[front:back]`. A popped row is never overwritten.

    If `fill_value` is given, new rows start as a copy of it.
    """

    def __init__(
        self,
        row_shape: tuple[int, ...] = (),
        dtype: DTypeLike = np.float64,
        fill_value: ArrayLike | None = None,
    ) -> None:
        self.array = np.empty((0, *row_shape), dtype)
        self.front = self.back = 0
        self._fill_value = fill_value

    def __len__(self) -> int:
        return self.back - self.front

    @property
    def rows(self) -> np.ndarray:
        return self.array[self.front : self.back]

    def reserve_rows(self, count: int) -> int:
        """Append `count` rows, and return the index in `array` of the first."""
        index = self.back
        if index + count > len(self.array):
            rows, index = self.rows, len(self)
            self.array = np.empty((2 * index + count + SPARE_ROWS, *rows.shape[1:]), rows.dtype)
            self.array[:index] = rows
            if self._fill_value is not None:
                self.array[index:] = self._fill_value
            self.front = 0
        self.back = index + count
        return index

    def allocate_rows(self, count: int) -> np.ndarray:
        """Append `count` rows, and return them for the caller to fill."""
        index = self.reserve_rows(count)
        return self.array[index : self.back]

    def pop_rows(self, count: int) -> np.ndarray:
        self.front += count
        return self.array[self.front - count : self.front]
