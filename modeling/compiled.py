"""The one way that plantroom compiles a hot loop."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, overload

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without waking the compiler.

    numba's own cache first registers all that it can compile, which imports scipy.linalg and
    takes longer than most fits. Finished code needs only the runtime, and on a miss the compiler
    registers the rest itself. This rests on numba's internals, since the public `cache=True` adds
    half a second to every command that uses a kernel.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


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
            dispatcher._cache = _QuickCache(dispatcher.py_func)
        return dispatcher

    return decorate if function is None else decorate(function)
