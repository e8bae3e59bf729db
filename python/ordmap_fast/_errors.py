"""The error for a row that cannot be scored."""


class RowError(ValueError):
    """The first bad row of the input.

    Attributes:
        row: Its position, from 0. The rows of an array of higher rank count in C order.
        cause: What is wrong with it, and the likely cure.
        argument: ``"proba"``, ``"y_true"``, ``"sample_weight"`` or ``"groups"``.
        column: The position of the bad entry among the columns given, where one is to blame.
        block: For Dask input, the block or partition within which `row` counts.
    """

    def __init__(
        self,
        row: int,
        cause: str,
        argument: str = "proba",
        column: int | None = None,
        block: int | tuple[int, ...] | None = None,
    ) -> None:
        super().__init__(row, cause, argument, column, block)
        self.row = row
        self.cause = cause
        self.argument = argument
        self.column = column
        self.block = block

    def __str__(self) -> str:
        block = "" if self.block is None else f", block {self.block}"
        column = "" if self.column is None else f", column {self.column}"
        return f"{self.argument}{block}, row {self.row}{column}: {self.cause}"
