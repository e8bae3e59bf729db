"""Two instructions for which Numba has no words."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call the `cfunc` at `address`, which must take just these types and return nothing.

    Numba's own function values take microseconds each to pass in.
    """

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        values = [builder.extract_value(given[1], i) for i in range(len(arguments))]
        function = ir.FunctionType(context.get_value_type(types.void), [v.type for v in values])
        builder.call(builder.inttoptr(given[0], function.as_pointer()), values)

    return types.void(address, arguments), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Ask for the memory at `address`, which need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        form = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], form)
        to_read, second_level, data = flag(0), flag(2), flag(1)
        builder.call(function, [builder.inttoptr(given[0], pointer), to_read, second_level, data])

    return types.void(address), generate
