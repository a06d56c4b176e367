"""A Parquet file cannot grow, so its rows wait in a hidden CSV that a later run can continue."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rugosity.io.formats.request import optional_module
from rugosity.operations.score.table import Table

# Of text. Reading holds several blocks ahead, and a row group is a block.
_BLOCK_BYTES = 2**23


@contextmanager
def parquet_from_rows(output: Path, table: Table) -> Iterator[Path]:
    """Gives the CSV to write. Once that is complete, it becomes the output."""
    optional_module("pyarrow", "tables")  # Before any work is done.
    rows = output.with_name(f".{output.name}.csv")
    yield rows
    _convert(rows, output, table)
    for file in (rows, rows.with_name(f".{rows.name}.progress")):
        file.unlink()


def _convert(rows: Path, output: Path, table: Table) -> None:
    """A block at a time, so that memory does not follow the table's length."""
    arrow, csv, compute, parquet = (
        optional_module(f"pyarrow{part}", "tables") for part in ("", ".csv", ".compute", ".parquet")
    )
    kinds = {float: arrow.float64(), int: arrow.int64(), bool: arrow.bool_(), str: arrow.string()}
    schema = arrow.schema([(name, kinds[table.column_type(name)]) for name in table.columns])
    blocks = csv.open_csv(
        rows,
        csv.ReadOptions(column_names=schema.names, skip_rows_after_names=1, block_size=_BLOCK_BYTES),
        csv.ParseOptions(newlines_in_values=True),
        csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )
    draft = rows.with_suffix(".draft")
    # Features seldom repeat, and looking for repeats would double the time.
    repeating = [field.name for field in schema if field.type != kinds[float]]
    with blocks, parquet.ParquetWriter(draft, schema, use_dictionary=repeating) as writer:
        for block in blocks:
            # The apostrophe that keeps a spreadsheet from running text has no place here.
            columns = [
                compute.replace_substring_regex(column, "^'", "") if column.type == kinds[str] else column
                for column in block.columns
            ]
            writer.write_batch(arrow.record_batch(columns, schema=schema))
    draft.replace(output)
