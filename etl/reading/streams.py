"""Turn a text file, gzipped or not and in any encoding, into UTF-8 with plain line ends."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from plantroom.etl.reading.limits import MAX_PACKING_RATIO, MIB, is_bomb
from plantroom.schema.errors import RefusedFile, UsageError

#: Consecutive bytes, each with the share of the file that has been read by their end.
Pieces = Iterator[tuple[bytes, float]]

_PIECE_BYTES = MIB // 2
# A few header words are too little to tell the other code pages apart, so they must be named.
_DETECTABLE = ["cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# What other scripts look like in Windows-1252, and Western words rarely do.
_GARBLED = re.compile(
    r"[^\x00-\x7f\s]{3}"
    r"|(?![ß-ÿ]{2}|[À-Þ]{2})[^\x00-\x7f\s]{2}"
    r"|(?<![A-Za-z])[À-ÿ]{2}(?![A-Za-z])"
    r"|[a-z][¡-¬¯±³¶¸¹»-¿][a-z]|[‚ƒ†‡ˆ‹›˜ÐÝÞðýþ]"
)


def file_pieces(path: Path) -> Pieces:
    """Stream a file's bytes, unpacked if they are gzipped."""
    with path.open("rb") as file:
        size = max(path.stat().st_size, 1)
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        unpacked = 0
        try:
            while piece := stream.read(_PIECE_BYTES):
                unpacked += len(piece)
                if is_bomb(file.tell(), unpacked):
                    raise RefusedFile(
                        f"{path.name}: it unpacks to more than the limit of {MAX_PACKING_RATIO} "
                        "times its size. If it really is a log, unpack it first."
                    )
                yield piece, min(file.tell() / size, 1.0)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise RefusedFile(
                f"{path.name}: the gzip data is damaged or cut short ({error}). Copy it again."
            ) from None


def open_text(path: Path, encoding: str | None) -> tuple[Callable[[], Pieces], str]:
    """Return a function that streams a file as UTF-8, and the encoding that it reads."""
    pieces = file_pieces(path)
    head, share = next(pieces, (b"", 1.0))
    unpacked = len(head)
    # A bomb is refused now, before any of it is parsed. Real files leave the loop at once.
    while share < 1 and unpacked > MAX_PACKING_RATIO * share * path.stat().st_size:
        piece, share = next(pieces, (b"", 1.0))
        unpacked += len(piece)
    del pieces
    codec = _named_codec(path.name, head, encoding) if encoding else _codec_of(path.name, head)
    if len(head) < _PIECE_BYTES:
        whole = list(_plain_lines(iter([(head, 1.0)]), codec))
        return lambda: iter(whole), codec
    return lambda: _plain_lines(file_pieces(path), codec), codec


def _undecodable_line(head: bytes, codec: str) -> int | None:
    try:
        codecs.getincrementaldecoder(codec)().decode(head)
    except UnicodeError as error:
        return head.count(b"\n", 0, getattr(error, "start", 0)) + 1
    return None


def _named_codec(name: str, head: bytes, encoding: str) -> str:
    try:
        "a".encode(encoding)
    except LookupError:
        raise UsageError(
            f"--encoding {encoding} is not known. Try utf-8, cp1252, gbk or shift_jis."
        ) from None
    if line := _undecodable_line(head, encoding):
        raise RefusedFile(f"{name} line {line}: this is not {encoding}. Pass another --encoding.")
    return codecs.lookup(encoding).name


def _looks_wide(head: bytes) -> bool:
    """UTF-16 with no byte-order mark is valid UTF-8, but full of NULs."""
    return head[:64].count(b"\0") > 4


def _codec_of(name: str, head: bytes) -> str:
    line = 1 if _looks_wide(head) else _undecodable_line(head, "utf-8")
    if line is None:
        return "utf-8"
    from charset_normalizer import from_bytes

    match = from_bytes(head, cp_isolation=_DETECTABLE, threshold=0.5).best()
    if (
        match is None
        or _looks_wide(str(match)[:64].encode())
        or (match.encoding == "cp1252" and _GARBLED.search(str(match)))
    ):
        raise RefusedFile(
            f"{name} line {line}: this is not UTF-8 text, and its encoding cannot be told. "
            "Pass --encoding (such as gbk, shift_jis or cp1251), or save it as UTF-8 CSV."
        )
    return match.encoding


def _plain_lines(pieces: Pieces, codec: str) -> Pieces:
    decoder = codecs.getincrementaldecoder(codec)("replace")
    after_return = False
    for piece, share in pieces:
        if codec != "utf-8" or not piece.isascii() or decoder.getstate()[0]:
            # Joined exports carry a byte-order mark at each seam, and DOS ends with Ctrl-Z.
            piece = decoder.decode(piece).replace("\ufeff", "").encode()
        if after_return:
            piece = piece.removeprefix(b"\n")
        after_return = piece.endswith(b"\r")
        if b"\r" in piece:
            piece = _newlines_only(piece)
        yield piece.removesuffix(b"\x1a"), share


def _newlines_only(piece: bytes) -> bytes:
    data = np.frombuffer(piece, np.uint8)
    # Deleting one byte is several times quicker than replacing a pair.
    if ((data[:-1] == ord("\r")) <= (data[1:] == ord("\n"))).all():
        return piece.replace(b"\r", b"") + b"\n" * piece.endswith(b"\r")
    return piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
