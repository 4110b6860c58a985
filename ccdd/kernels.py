"""How ccdd's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile once and cache. Sums may be reordered, so that they vectorise; NaN keeps its meaning."""
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    return cast(Function, njit(cache=True, nogil=True, fastmath=relaxed, error_model="numpy")(function))


def _count_bits(_typing_context: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint32(types.uint32), generate


count_bits: Callable[[Any], int] = intrinsic(_count_bits)
"""The number of set bits of a 32-bit value, as one instruction. For use inside kernels."""
