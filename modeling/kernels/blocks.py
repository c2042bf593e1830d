"""Cuts a long evaluation into short blocks of rows, and shares them among the cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from plantroom.modeling.cores import available_threads
from plantroom.modeling.kernels.interrupts import stop_if_interrupted

# In multiplications, roughly: a block takes some 30 ms, and a thread pays from about 1 ms.
_BLOCK_COST = 300_000_000
_THREAD_COST = 8_000_000
_ROW_MULTIPLE = 32


def for_blocks(work: Callable[[slice], None], n_rows: int, row_cost: int, most_rows: int) -> None:
    """Call `work` on slices that cover the rows. Ctrl-C takes effect between them."""
    cost = n_rows * row_cost
    threads = max(1, min(available_threads(), cost // _THREAD_COST))
    size = min(-(-n_rows // threads), _BLOCK_COST // max(row_cost, 1), most_rows)
    size += _ROW_MULTIPLE - size % _ROW_MULTIPLE
    blocks = [slice(start, start + size) for start in range(0, n_rows, size)]
    if threads > 1:
        _share(work, blocks, threads)
        return
    for block in blocks:
        stop_if_interrupted()
        work(block)


def _share(work: Callable[[slice], None], blocks: list[slice], threads: int) -> None:
    """Work through the blocks here and in extra threads, which stop when this one does."""

    def drain() -> None:
        while True:
            try:
                block = blocks.pop()
            except IndexError:
                return
            work(block)

    # A pool that outlived the call would hang in a forked child.
    with ThreadPoolExecutor(threads - 1) as pool:
        try:
            others = [pool.submit(drain) for _ in range(threads - 1)]
            drain()
        finally:
            blocks.clear()
        for other in others:
            other.result()
