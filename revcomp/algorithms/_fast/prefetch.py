"""A hint to the processor that memory will be needed soon."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .lanes import intrinsic


@intrinsic
def prefetch(typing: Any, array: types.Array, offset: types.Integer) -> Any:
    """prefetch(array, offset): begin to fetch the item that far from the array's start. It may lie beyond the end."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        item = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        reading, near, data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [builder.bitcast(item, cgutils.voidptr_t), reading, near, data])
        return context.get_dummy_value()

    return types.none(array, types.intp), lower
