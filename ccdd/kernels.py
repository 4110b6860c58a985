"""How ccdd's inner loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from ccdd.kernel_cache import enable_cache

NEAR_BLOCK = 64
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile once and cache. Sums may be reordered, so that they vectorise; NaN keeps its meaning."""
    relaxed = {"reassoc", "contract", "arcp", "nsz"}
    dispatcher = njit(nogil=True, fastmath=relaxed, error_model="numpy")(function)
    enable_cache(dispatcher)
    return cast(Function, dispatcher)


def _count_bits(_typing_context: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.uint32(types.uint32), generate


def _lowest_bit(_typing_context: Any, _value: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.Constant(ir.IntType(1), 0))

    return types.int64(types.uint64), generate


def _near_codes(_typing_context: Any, codes: Any, _start: Any, _code: Any, _most: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, start, code, most = arguments
        vector = ir.VectorType(ir.IntType(32), NEAR_BLOCK)

        def repeated(value: Any) -> Any:
            zeros = ir.Constant(vector, None)
            first = builder.insert_element(zeros, value, ir.Constant(ir.IntType(32), 0))
            return builder.shuffle_vector(first, zeros, zeros)

        address = builder.gep(context.make_array(codes)(context, builder, array).data, [start])
        block = builder.load(builder.bitcast(address, vector.as_pointer()), align=4)
        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{NEAR_BLOCK}i32"
        )
        distances = builder.call(count, [builder.xor(block, repeated(code))])
        return builder.bitcast(builder.icmp_unsigned("<=", distances, repeated(most)), ir.IntType(NEAR_BLOCK))

    return types.uint64(codes, types.int64, types.uint32, types.uint32), generate


# These three are for use inside kernels. LLVM turns them into the best instructions that the processor has.
count_bits: Callable[[Any], int] = intrinsic(_count_bits)
"""The number of set bits of a 32-bit value."""
lowest_bit: Callable[[Any], int] = intrinsic(_lowest_bit)
"""The position of the lowest set bit of a 64-bit value."""
near_codes: Callable[[Any, int, Any, Any], Any] = intrinsic(_near_codes)
"""Bit i says whether `codes[start + i]` is within `most` bits of `code`, for NEAR_BLOCK codes that
must exist.
"""
