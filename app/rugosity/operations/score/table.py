"""Results as CSV: one row per image, frame and region, with the same columns in every row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Self

from pydantic_core import to_json

from rugosity.core.errors import InvalidOptionsError
from rugosity.operations.classify.prediction import prediction_cells, prediction_columns

if TYPE_CHECKING:
    from rugosity.operations.score.options import ScoreOptions
    from rugosity.operations.score.results import BatchItem, RegionResult, ScoreResult

LEADING_COLUMNS = ("file", "frame", "region", "x", "y", "width", "height", "pixel_count")
DEFECT_COLUMNS = ("defect_found", "defect_indices", "inspected_share")
TRAILING_COLUMNS = ("undefined", "warnings", "error")
PLACE_COLUMNS = ("channel", "z", "t", "depth", "segment")
_TEXTS = ("file", "region", "defect_indices", *TRAILING_COLUMNS, "channel", "segment", "prediction")
_TYPES: dict[str, type] = {
    **dict.fromkeys((*LEADING_COLUMNS, *PLACE_COLUMNS), int),
    **dict.fromkeys(_TEXTS, str),
    **dict.fromkeys(("defect_found", "unfamiliar"), bool),
}
_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel reads UTF-8 as the local code page.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_OTHER_COLUMNS = (
    "unsupported_image: Its channels or dimensions give columns that this table lacks. "
    "Give `dimensions`, or score it apart."
)

_Cell = str | float | None


class Table:
    """A feature that an image lacks, such as that of another file's channel, is an empty cell."""

    def __init__(
        self, keys: Iterable[str], *, defects: bool, tags: Iterable[str] = (), classes: Sequence[str] = ()
    ) -> None:
        self._keys, self._tags, self._classes = dict.fromkeys(keys), tuple(dict.fromkeys(tags)), classes
        self._defects = DEFECT_COLUMNS if defects else ()
        self._plain = (*LEADING_COLUMNS, *self._keys, *self._defects, *TRAILING_COLUMNS, *PLACE_COLUMNS)
        self.columns = (*self._plain, *self._tags, *prediction_columns(classes))
        if len(set(self.columns)) < len(self.columns):
            clash = next(name for name in self.columns if self.columns.count(name) > 1)
            raise InvalidOptionsError(f"The id {clash!r} is also the name of a table column. Choose another.")

    @classmethod
    def of(cls, keys: Iterable[str], options: "ScoreOptions") -> Self:
        return cls(
            keys, defects=options.defects is not None, tags=options.decode.tags, classes=options.classes
        )

    def column_type(self, name: str) -> type:
        return float if name in self._keys else str if name in self._tags else _TYPES.get(name, float)

    def header(self) -> bytes:
        names = (*self._plain, *self._tags, *map(_cell, prediction_columns(self._classes)))
        return csv_header(names)

    def rows(self, item: "BatchItem") -> bytes:
        first = len(LEADING_COLUMNS)
        return b"".join([_row(cells, first, first + len(self._keys)) for cells in self.cells(item)])

    def cells(self, item: "BatchItem") -> Iterator[list[_Cell]]:
        result = item.result
        if result is None or not result.columns.keys() <= self._keys.keys():
            yield self._sparse(
                file=item.file,
                error=f"{item.error.code}: {item.error.detail}" if item.error else _OTHER_COLUMNS,
            )
            return
        defects: list[_Cell] = [None] * len(self._defects)
        cautions: list[str] = []
        if found := result.defects:
            defects = [found.defect_found, " ".join(map(str, found.indices)), found.inspected_share]
            cautions = [warning.code for warning in found.warnings]
        tags = [result.image.tags.get(tag) for tag in self._tags]
        if not result.regions and (
            not result.piece or any(each.code == "no_regions" for each in result.warnings)
        ):
            codes = dict.fromkeys([*(warning.code for warning in result.warnings), *cautions])
            known = dict(zip((*self._defects, *self._tags), (*defects, *tags), strict=True))
            yield self._sparse(file=item.file, warnings=" ".join(codes), **known)
        for region in result.regions:
            yield [
                item.file,
                *self._region(region, defects, cautions),
                *tags,
                *prediction_cells(region.prediction, self._classes),
            ]

    def _sparse(self, **cells: _Cell) -> list[_Cell]:
        return [cells.get(name) for name in self.columns]

    def _region(self, region: "RegionResult", defects: list[_Cell], cautions: list[str]) -> list[_Cell]:
        box = region.box
        return [
            *(region.frame, region.id, box.x, box.y, box.width, box.height, region.pixel_count),
            *map(region.features.get, self._keys),
            *defects,
            " ".join(f"{key}:{reason.code}" for key, reason in region.undefined.items()),
            " ".join(dict.fromkeys([*region.warnings, *cautions])),
            None,
            *(region.channel, region.z if box.z is None else box.z, region.t, box.depth, region.segment),
        ]


def table_of(results: Iterable["ScoreResult"]) -> Table:
    """The columns that these results need."""
    results = list(results)
    predictions = (region.prediction for result in results for region in result.regions if region.prediction)
    return Table(
        (key for result in results for key in result.columns),
        defects=any(result.defects for result in results),
        tags=(tag for result in results for tag in result.options.get("decode", {}).get("tags", ())),
        classes=next((list(prediction.probabilities) for prediction in predictions), ()),
    )


def csv_header(names: Iterable[str]) -> bytes:
    return f"{_BYTE_ORDER_MARK}{','.join(names)}\r\n".encode()


def csv_row(cells: Iterable[_Cell]) -> bytes:
    return (",".join(map(_cell, cells)) + "\r\n").encode(errors="replace")


def _row(cells: list[_Cell], first: int, last: int) -> bytes:
    """The features lie from `first` to `last`. JSON's writer prints them ten times as fast as `repr`."""
    numbers = to_json(cells[first:last])[1:-1].replace(b"null", b"")
    before, after = ",".join(map(_cell, cells[:first])), ",".join(map(_cell, cells[last:]))
    parts = before.encode(errors="replace"), numbers, after.encode(errors="replace")
    return b"%b,%b,%b\r\n" % parts if first < last else csv_row(cells)


def _cell(value: _Cell) -> str:
    """Text is always quoted, so that no spreadsheet's own separator can split a formula out of it."""
    if not isinstance(value, str):
        return "" if value is None else repr(value)
    guarded = "'" + value if value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=") else value
    return '"' + guarded.replace('"', '""') + '"' if value else ""
