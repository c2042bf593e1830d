"""Reading numbers from MySQL in its binary protocol, over PyMySQL's own connection.

In the text protocol, the only one that PyMySQL speaks, printing the doubles takes the server
nine tenths of its time. A prepared statement's rows hold them as they are stored.
"""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pymysql.constants import COMMAND, FIELD_TYPE
from pymysql.err import InterfaceError, raise_mysql_exception
from pymysql.protocol import FieldDescriptorPacket

#: A packet's length and number, and the byte that says what it is.
LEAD = 5
ROW, ERROR = 0x00, 0xFF


@dataclass(frozen=True)
class Cells:
    """A result of 64-bit numbers."""

    #: Each cell's bits, which are its value in a column of whole numbers.
    bits: NDArray[np.int64]
    null: NDArray[np.bool_]
    #: Which columns hold whole numbers.
    whole: NDArray[np.bool_]

    def floats(self, start: int) -> NDArray[np.float64]:
        """Return the columns from one on as doubles, with NaN for NULL."""
        bits = self.bits[:, start:]
        values = np.where(self.whole[start:], bits, bits.view(np.float64))
        values[self.null[:, start:]] = np.nan
        return values


def select(connection: Any, sql: str) -> Cells:
    """Run a SELECT of DOUBLE and BIGINT columns on a PyMySQL connection."""
    connection._execute_command(COMMAND.COM_STMT_PREPARE, sql)
    statement, width = connection._read_packet().read_struct("<xIH")
    for _ in range(width + 1):  # The columns and their end mark, which execution sends again.
        connection._read_packet()
    try:
        connection._execute_command(COMMAND.COM_STMT_EXECUTE, struct.pack("<IBI", statement, 0, 1))
        connection._read_packet()
        types = [connection._read_packet(FieldDescriptorPacket).type_code for _ in range(width)]
        connection._read_packet()
        rows = _read_rows(connection)
    finally:
        if connection.open:
            connection._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", statement))
    if not {FIELD_TYPE.DOUBLE, FIELD_TYPE.LONGLONG}.issuperset(types):
        raise InterfaceError(0, "A column holds neither DOUBLE nor BIGINT. Undo its ALTER TABLE")
    return Cells(*_unpack(rows, width), np.equal(types, FIELD_TYPE.LONGLONG))


def _read_rows(connection: Any) -> list[bytes]:
    """Return each row's packet. A row is never the last, so the next one's lead comes with it."""
    rows, read = [], connection._read_bytes
    lead = read(LEAD)
    while lead[-1] == ROW:
        rows.append(row := read(int.from_bytes(lead[:3], "little") - 1 + LEAD))
        lead = row[-LEAD:]
    last = lead[-1:] + read(int.from_bytes(lead[:3], "little") - 1)
    if last[0] == ERROR:
        raise_mysql_exception(last)
    return rows


def _unpack(rows: list[bytes], width: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """A row is a bit for each NULL, from the third bit on, and then the cells that are not."""
    size = (width + 2 + 7) // 8
    marks = np.frombuffer(b"".join([row[:size] for row in rows]), np.uint8).reshape(-1, size)
    null = np.unpackbits(marks, axis=1, bitorder="little")[:, 2 : 2 + width].view(np.bool_)
    bits = np.zeros(null.shape, np.int64)
    bits[~null] = np.frombuffer(b"".join([row[size:-LEAD] for row in rows]), "<i8")
    return bits, null
