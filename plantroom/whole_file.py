"""Writing a file that appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from plantroom.schema.errors import PlantroomError


@contextmanager
def whole_file(out: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Give a draft beside ``out``, which takes its name if the block ends without an error."""

    def refuse_existing() -> None:
        if not overwrite and os.path.lexists(out):
            raise PlantroomError(f"{out} exists. Choose another name, or pass --overwrite.")

    refuse_existing()
    draft = out.with_name(f".plantroom-{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        refuse_existing()  # Another program may have taken the name meanwhile.
        draft.replace(out)
    except OSError as error:
        raise PlantroomError(
            f"Cannot write {out}: {error.strerror or error}. Check its folder and the free space."
        ) from None
    finally:
        if draft.exists():
            draft.unlink()
