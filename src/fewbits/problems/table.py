from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from fewbits.core.problem import Problem


class TableProblem(Problem):
    """A problem whose distribution is a user's table of numbers."""

    path: Annotated[Path, Field(description="a CSV, Parquet or .npy file")]
    columns: Annotated[
        list[str] | None, Field(description="the columns to use; by default the numeric ones")
    ] = None
    header: Annotated[
        bool | None, Field(description="whether a first row of numbers holds the names")
    ] = None
    missing: Annotated[
        Literal["refuse", "drop-rows"], Field(description="what to do about empty cells")
    ] = "refuse"

    def read_table(self) -> NDArray[np.float64]:
        """The numbers as a new array, with a row for each instance. It also sets `self.names`."""
        from fewbits.core.tables import read_numbers

        table = read_numbers(
            self.path, columns=self.columns, header=self.header, missing=self.missing
        )
        self.names, self._rows, self._notes = table.names, len(table.values), table.notes
        return table.values

    def notes(self) -> list[str]:
        size = f"{self.path.name} has {self._rows:,} rows of {len(self.names):,} columns."
        return [size, *self._notes]
