"""The one way that plantroom compiles a hot loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, overload

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def compiled(function: Function, /) -> Function: ...


@overload
def compiled(**options: Any) -> Callable[[Function], Function]: ...


def compiled(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile with numba on first call, without the GIL, and keep the result on disk.

    Use it as `@compiled` or with numba's options, as `@compiled(fastmath=True)`. Division
    by zero follows NumPy, since Python's check for it stops a loop from vectorising.
    """
    defaults = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

    def decorate(plain: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**defaults | options)(plain)
        # numba tries the install's folder, then the user's cache, and raises if it can write
        # to neither; each process then compiles for itself. A shared temporary folder is no
        # substitute, because numba unpickles what it finds there. With NUMBA_DISABLE_JIT
        # the "dispatcher" is the plain function.
        with suppress(RuntimeError, AttributeError):
            dispatcher.enable_caching()
        return dispatcher

    return decorate if function is None else decorate(function)
