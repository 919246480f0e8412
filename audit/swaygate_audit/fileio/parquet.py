"""Parquet rows, a few at a time."""

from collections.abc import Iterator
from typing import IO, Any

from swaygate_audit.fileio.compression import Expansion
from swaygate_audit.fileio.limits import MAX_RECORD_BYTES, TOO_COMPRESSED, TOO_LARGE, allowed_bytes
from swaygate_audit.fileio.records import BadRecord, Damaged, Record

_BATCH_ROWS = 128
_DAMAGED = "its row group is damaged"


def _open(file: IO[bytes], outer: Expansion | None = None) -> Any:
    import pyarrow
    import pyarrow.parquet

    expansion = Expansion(outer, file.seek(0, 2))
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        for group in map(table.metadata.row_group, range(table.num_row_groups)):
            values = sum(abs(group.column(at).num_values) for at in range(group.num_columns))
            expansion.add(0, max(values, group.num_rows))
    except (pyarrow.ArrowException, OSError, UnicodeError):
        raise Damaged("the Parquet file is damaged or cut short") from None
    return table


def count_row_groups(file: IO[bytes]) -> int:
    return int(_open(file).num_row_groups)


def parquet_rows(
    file: IO[bytes], name: str, groups: range | None = None, outer: Expansion | None = None
) -> Iterator[Record | BadRecord]:
    import pyarrow

    allowed = allowed_bytes(file.seek(0, 2))
    table = _open(file, outer)
    schema = pyarrow.schema([_plain(field) for field in table.schema_arrow])
    last = 0
    for index in range(table.num_row_groups):
        group = table.metadata.row_group(index)
        row, last = last, last + group.num_rows
        if groups is not None and index not in groups:
            continue
        # Each group has its own share of the limit, as it may be read without the others.
        left = allowed * max(
            1 / table.num_row_groups, group.num_rows / max(1, table.metadata.num_rows)
        )
        # A value that is stored once may fill every row, and be as large as the whole group.
        rows = min(_BATCH_ROWS, 1 + allowed // 4 // max(1, group.total_byte_size))
        cause = TOO_COMPRESSED
        if group.total_byte_size <= allowed:
            try:
                for batch in table.iter_batches(rows, [index], use_threads=False):
                    if outer:
                        outer.add(batch.nbytes, 0)
                    if (left := left - batch.nbytes) < 0:
                        break
                    plain = batch if batch.schema == schema else batch.cast(schema, safe=False)
                    for value in _values(plain):
                        row += 1
                        record = Record(value, name, row, unit="row")
                        yield record.bad(TOO_LARGE) if value is None else record
                else:
                    cause = _DAMAGED
            except Damaged:
                raise
            except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError):
                cause = _DAMAGED  # the footer says how many rows that cost, and each is reported
        for lost in range(row + 1, last + 1):
            yield Record(None, name, lost, unit="row").bad(cause)


def _values(batch: Any) -> Iterator[dict[str, Any] | None]:
    """The batch's rows, with None for one that is too large."""
    if batch.nbytes <= MAX_RECORD_BYTES:
        yield from batch.to_pylist(maps_as_pydicts="strict")
    elif len(batch) == 1:
        yield None
    else:
        for index in range(len(batch)):
            yield from _values(batch.slice(index, 1))


def _plain(field: Any) -> Any:
    """`field` with the types that Python can hold, which has no nanoseconds."""
    import pyarrow

    kind = field.type
    if pyarrow.types.is_timestamp(kind):
        return field.with_type(pyarrow.timestamp("us"))  # stored in UTC whatever its zone
    if pyarrow.types.is_struct(kind):
        return field.with_type(pyarrow.struct([_plain(inner) for inner in kind]))
    if pyarrow.types.is_list(kind) or pyarrow.types.is_large_list(kind):
        make = pyarrow.list_ if pyarrow.types.is_list(kind) else pyarrow.large_list
        return field.with_type(make(_plain(kind.value_field)))
    return field
