"""Columns of text to columns of numbers, whichever decimal mark the table uses."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from pydantic import TypeAdapter, ValidationError

from rugosity.core.arrays import Floats
from rugosity.core.errors import InvalidTableError, quoted
from rugosity.operations.classify.table import Table, tidy

# How R, pandas, Excel and people write "no value".
MISSING = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>"})
_NULLS = MISSING | {"null", "NULL", "None"}
# Sums of squares of anything up to this stay finite.
LARGEST = 1e100
# Each style's decimal mark, and the mark that it may put between thousands.
_MARKS = {"point": (".", ","), "comma": (",", ".")}
_FORMS = {
    style: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+| ?%)?",
        re.ASCII,
    )
    for style, (mark, other) in _MARKS.items()
}
# A cell that is not plainly digits, a decimal mark and an exponent, after the NUL that precedes it.
_UNUSUAL = {
    style: re.compile(rf"\x00(?!-?[0-9]++[{mark}]?+[0-9]*+(?:[eE][+-]?[0-9]++)?+(?:\x00|\Z))([^\x00]*)")
    for style, (mark, _) in _MARKS.items()
}
_PARSER = TypeAdapter(list[float])  # Correctly rounded, and four times as fast as `float`.


def read_numbers(table: Table, names: Sequence[str], decimal: str | None) -> dict[str, Floats]:
    """The named columns, with NaN for a null. A column that is mostly text is left out."""
    style = decimal or decimal_style(table, names)
    columns = {name: _read_column(table, name, style) for name in names}
    return {name: values for name, values in columns.items() if values is not None}


def _plain(cell: str) -> str:
    return tidy(cell).replace("−", "-").removeprefix("'")


def _styles(cell: str) -> list[str]:
    """The styles in which a cell is a number."""
    return [style for style, form in _FORMS.items() if form.fullmatch(_plain(cell))]


def decimal_style(table: Table, names: Sequence[str]) -> str:
    """The style of the first number that can be read only one way, where any number holds a comma."""
    names = [name for name in names if isinstance(table.columns[name], str)]
    commas = (
        (name, line, cell)
        for name in names
        if "," in table.columns[name]
        for line, cell in zip(table.lines, table.cells(name), strict=True)
        if "," in cell and _styles(cell)
    )
    if (example := next(commas, None)) is None:
        return "point"
    for name in names:
        for cell in table.cells(name):
            if len(styles := _styles(cell)) == 1:
                return styles[0]
    name, line, cell = example
    raise InvalidTableError(
        f"The comma in {quoted(cell)} (column {quoted(name)}, line {line}) may mark decimals or thousands. "
        "Set decimal=comma or decimal=point."
    )


def _read_column(table: Table, name: str, style: str) -> Floats | None:
    column = table.columns[name]
    values = _parsed(column, len(table.lines), style) if isinstance(column, str) else column.astype(float)
    faults = np.flatnonzero(np.abs(values) > LARGEST)
    if not faults.size:
        return values
    cells = table.cells(name)
    if 2 * sum(not _styles(cells[row]) for row in faults) > np.count_nonzero(~np.isnan(values)):
        return None
    raise InvalidTableError(
        f"Column {quoted(name)} holds numbers, but line {table.lines[faults[0]]} has "
        f"{quoted(_plain(cells[faults[0]]))}. Write a number with a decimal {style}, within ±{LARGEST:g}; "
        "or empty the cell; or leave the column out with `exclude`."
    )


def _parsed(column: str, rows: int, style: str) -> Floats:
    # What programs write is nearly always JSON's form of a number, which needs no string for each cell.
    if style == "point":
        with suppress(ValidationError):
            numbers = _PARSER.validate_json("[" + column.replace("\0", ",") + "]", strict=True)
            if len(numbers) == rows:
                return np.array(numbers)
    cells = _UNUSUAL[style].sub(partial(_respelled, style), f"\0{column}").replace(",", ".").split("\0")
    return np.array(_PARSER.validate_python(cells[1:]))


def _respelled(style: str, match: re.Match[str]) -> str:
    """A cell as the parser takes it. What is neither a number nor a null becomes too large to pass."""
    cell = _plain(match[1])
    if _FORMS[style].fullmatch(cell):
        return "\0" + re.sub(f"[{_MARKS[style][1]} '’]", "", cell).replace("%", "e-2")
    return "\0nan" if cell in _NULLS else "\0inf"
