"""Writing a file that appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from plantroom.schema.errors import PlantroomError


@contextmanager
def whole_file(out: Path, overwrite: bool) -> Iterator[BinaryIO]:
    """Give a draft beside ``out``, which takes its name if the block ends without an error.

    A file that is replaced keeps its permissions, and a link keeps pointing at it.
    """

    def refuse_existing() -> None:
        if not overwrite and os.path.lexists(out):
            raise PlantroomError(f"{out} exists. Choose another name, or pass --overwrite.")

    refuse_existing()
    target = Path(os.path.realpath(out))
    draft = target.with_name(f".plantroom-{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):  # There may be no old file, or a drive without permissions.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        refuse_existing()  # Another program may have taken the name meanwhile.
        draft.replace(target)
    except OSError as error:
        raise PlantroomError(
            f"Cannot write {out}: {error.strerror or error}. Check its folder and the free space."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()
