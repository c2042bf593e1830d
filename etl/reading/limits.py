"""The largest input that is read. docs/file-forms.md gives the reasons."""

MIB = 1 << 20

MAX_COLUMNS = 900
MAX_LINE_BYTES = MIB
#: Empty cells included. A spreadsheet may write a separator for each of its 16,384 columns.
MAX_LINE_CELLS = 1 << 14
#: How many lines one quoted cell may run over before its quote counts as never closed.
MAX_CELL_LINES = 100
#: The header must lie within this many lines, which leaves room for a legend of every column.
HEAD_LINES = 1200
#: A batch of very long or very wide lines ends early, so that memory stays bounded.
MAX_BATCH_CELLS = 3_000_000
MAX_BATCH_BYTES = 48 * MIB
MAX_WORKBOOK_BYTES = 2048 * MIB
#: These parts of a workbook must be held whole: its strings, and its styles and contents.
MAX_STRINGS_BYTES = 128 * MIB
MAX_STRUCTURE_BYTES = 16 * MIB
MAX_XLS_BYTES = 256 * MIB
MAX_SHEET_ROWS = 1 << 20
#: Packed data may grow by any factor up to this size, and by MAX_PACKING_RATIO beyond it.
FREELY_UNPACKED_BYTES = 64 * MIB
MAX_PACKING_RATIO = 200


def is_bomb(packed: int, unpacked: int) -> bool:
    """Tell whether data unpacks to far more than any real log does."""
    return unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed)
