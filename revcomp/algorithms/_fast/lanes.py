"""WIDTH numbers that numba treats as one, so that a kernel written for one frame computes that many at a time.

A `Lanes` value is real, complex or boolean. It takes the usual operators, mixes with scalars, and compiles to the
vector instructions of whatever processor is at hand. The functions here can be called from compiled code only.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils, codegen
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

WIDTH = 16 if "+avx512f" in codegen.get_host_cpu_features() else 8  # more would not fit the registers
NEGLIGIBLE = 1e-140  # averages below this become 0, so that a long silence never reaches the slow subnormal numbers

# Both change the signature of what they decorate, which a type checker cannot follow.
intrinsic: Any = extending.intrinsic
inlined: Any = partial(njit, error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

Vector = Any  # in annotations: a Lanes value
Vectors = Any  # in annotations: an array of them, from `zeros`
Parts = list[ir.Value]  # one LLVM vector, or two for a real and an imaginary part


class Lanes(types.Type):
    """The numba type of WIDTH values of one scalar type."""

    def __init__(self, scalar: types.Type) -> None:
        self.scalar = scalar
        super().__init__(f"Lanes({scalar})")


@register_model(Lanes)
class _Layout(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = ir.IntType(1) if lanes.scalar == types.boolean else manager[_real(lanes.scalar)].get_value_type()
        vector = ir.VectorType(element, WIDTH)
        super().__init__(manager, lanes, ir.ArrayType(vector, 2) if _is_complex(lanes) else vector)


def _real(scalar: types.Type) -> types.Type:
    return getattr(scalar, "underlying_float", scalar)


def _is_complex(kind: types.Type) -> bool:
    return isinstance(getattr(kind, "scalar", kind), types.Complex)


def _precision(kinds: tuple[types.Type, ...]) -> types.Type:
    """Scalars adopt the precision of the vectors that they meet; a lone scalar keeps its own."""
    scalars = [kind.scalar for kind in kinds if isinstance(kind, Lanes) and kind.scalar != types.boolean]
    return types.float32 if _real((scalars or kinds)[0]) == types.float32 else types.float64


def _shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: list[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order))


def _repeat(builder: ir.IRBuilder, vector: ir.Value, lane: int) -> ir.Value:
    return _shuffle(builder, vector, vector, [lane] * WIDTH)


def _split(context: Any, builder: ir.IRBuilder, value: ir.Value, kind: types.Type, precision: types.Type) -> Parts:
    parts = [builder.extract_value(value, i) for i in range(2)] if _is_complex(kind) else [value]
    if isinstance(kind, Lanes):
        return parts
    empty = ir.Constant(ir.VectorType(context.get_value_type(precision), WIDTH), None)
    scalars = [context.cast(builder, part, _real(kind), precision) for part in parts]
    return [_repeat(builder, builder.insert_element(empty, scalar, ir.IntType(32)(0)), 0) for scalar in scalars]


def _join(builder: ir.IRBuilder, parts: Parts) -> ir.Value:
    return cgutils.pack_array(builder, parts) if len(parts) == 2 else parts[0]


def _llvm(builder: ir.IRBuilder, name: str, *vectors: ir.Value) -> ir.Value:
    kind = vectors[0].type
    suffix = f"v{WIDTH}f{32 if kind.element == ir.FloatType() else 64}"
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), vectors)


def _define(key: Any, arity: int, emit: Callable[..., Parts], result: str = "widest") -> None:
    """Teach numba `key` for vectors. `emit(builder, *operands)` builds the instructions of the result."""
    is_operator = getattr(operator, key.__name__, None) is key

    def result_type(*kinds: types.Type) -> types.Type | None:
        if not all(isinstance(kind, Lanes | types.Number) for kind in kinds):
            return None
        if is_operator and not any(isinstance(kind, Lanes) for kind in kinds):
            return None
        if result == "mask":
            return Lanes(types.boolean)
        precision = _precision(kinds)
        if result == "widest" and any(map(_is_complex, kinds)):
            return Lanes(types.complex64 if precision == types.float32 else types.complex128)
        return Lanes(precision)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        precision = _precision(signature.args)
        operands = [_split(context, builder, *pair, precision) for pair in zip(values, signature.args, strict=True)]
        return _join(builder, emit(builder, *operands))

    typers: Any = [lambda a: result_type(a), lambda a, b: result_type(a, b), lambda a, b, c: result_type(a, b, c)]
    type_callable(key)(lambda context: typers[arity - 1])
    patterns = [(Lanes,)] if arity == 1 else [(Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)]
    for pattern in patterns if is_operator else [(types.Any,) * arity]:
        lower_builtin(key, *pattern)(lower)


def _function(arity: int, result: str = "widest") -> Callable[[Callable[..., Parts]], Callable[..., Vector]]:
    """Turn an emitter into the function of that name in compiled code."""

    def register(emit: Callable[..., Parts]) -> Callable[..., Vector]:
        _define(emit, arity, emit, result)
        return emit

    return register


_FUSE = ("contract",)  # allows fused multiply-adds and no other liberty with rounding


def _add(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    return [builder.fadd(x, y, flags=_FUSE) for x, y in zip(a, b, strict=False)] + a[len(b) :] + b[len(a) :]


def _negate(builder: ir.IRBuilder, a: Parts) -> Parts:
    return [builder.fneg(x, flags=_FUSE) for x in a]


def _subtract(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    return _add(builder, a, _negate(builder, b))


def _products(builder: ir.IRBuilder, a: Parts, b: Parts) -> list[Parts]:
    """The one or two terms whose sum is a b."""
    times = partial(builder.fmul, flags=_FUSE)
    if len(a) == 1 or len(b) == 1:
        return [[times(x, y) for x in a for y in b]]
    return [[times(a[0], b[0]), times(a[0], b[1])], [times(builder.fneg(a[1]), b[1]), times(a[1], b[0])]]


def _multiply(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    first, *rest = _products(builder, a, b)
    return _add(builder, first, rest[0]) if rest else first


def _divide(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    (divisor,) = b
    return [builder.fdiv(x, divisor) for x in a]


for _name, _emit in {"add": _add, "sub": _subtract, "mul": _multiply, "truediv": _divide}.items():
    _define(getattr(operator, _name), 2, _emit)
    _define(getattr(operator, "i" + _name), 2, _emit)
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), 2, lambda ops, a, b, sign=_sign: [ops.fcmp_ordered(sign, *a, *b)], "mask")
_define(operator.neg, 1, _negate)
_define(operator.and_, 2, lambda builder, a, b: [builder.and_(*a, *b)], "mask")
_define(operator.or_, 2, lambda builder, a, b: [builder.or_(*a, *b)], "mask")
_define(operator.invert, 1, lambda builder, a: [builder.xor(*a, ir.Constant(a[0].type, [1] * WIDTH))], "mask")


@_function(1)
def splat(builder: ir.IRBuilder, value: Parts) -> Parts:
    """splat(value): a scalar in every lane."""
    return value


@_function(3)
def add_product(builder: ir.IRBuilder, total: Parts, a: Parts, b: Parts) -> Parts:
    """add_product(total, a, b): total + a b, in four instructions instead of six when all are complex."""
    for term in _products(builder, a, b):
        total = _add(builder, total, term)
    return total


@_function(1)
def conj(builder: ir.IRBuilder, z: Parts) -> Parts:
    """conj(z): the complex conjugate."""
    return z[:1] + _negate(builder, z[1:])


@_function(1, "real")
def real(builder: ir.IRBuilder, z: Parts) -> Parts:
    """real(z): the real part."""
    return z[:1]


@_function(1, "real")
def power(builder: ir.IRBuilder, z: Parts) -> Parts:
    """power(z): |z|²."""
    squares = [builder.fmul(x, x, flags=_FUSE) for x in z]
    return _add(builder, squares[:1], squares[1:])


@_function(1)
def sqrt(builder: ir.IRBuilder, x: Parts) -> Parts:
    """sqrt(x) of real lanes."""
    return [_llvm(builder, "sqrt", *x)]


@_function(1)
def log(builder: ir.IRBuilder, x: Parts) -> Parts:
    """log(x) of real lanes. It is computed lane by lane, so keep it out of inner loops."""
    return [_llvm(builder, "log", *x)]


@_function(3)
def where(builder: ir.IRBuilder, mask: Parts, a: Parts, b: Parts) -> Parts:
    """where(mask, a, b), as in NumPy."""
    a, b = ([*x, ir.Constant(x[0].type, None)][: max(len(a), len(b))] for x in (a, b))
    return [builder.select(*mask, x, y) for x, y in zip(a, b, strict=True)]


@_function(2)
def maximum(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    """maximum(a, b); b where a is NaN."""
    return [builder.select(builder.fcmp_ordered(">", *a, *b), *a, *b)]


@_function(2)
def minimum(builder: ir.IRBuilder, a: Parts, b: Parts) -> Parts:
    """minimum(a, b); b where a is NaN."""
    return [builder.select(builder.fcmp_ordered("<", *a, *b), *a, *b)]


@_function(1)
def decay_of(builder: ir.IRBuilder, beta: Parts) -> Parts:
    """decay_of(beta): β, β², β³ ... along the lanes, for `smooth`."""
    (decay,) = beta
    for step in (2**i for i in range(WIDTH.bit_length() - 1)):
        ones = ir.Constant(decay.type, [1.0] * WIDTH)
        decay = builder.fmul(decay, _shuffle(builder, ones, decay, list(range(WIDTH - step, 2 * WIDTH - step))))
    return [decay]


@_function(3)
def smooth(builder: ir.IRBuilder, values: Parts, before: Parts, decay: Parts) -> Parts:
    """smooth(x, before, decay_of(β)): s(n) = β s(n-1) + (1 - β) x(n) along the lanes, continuing the result `before`.

    The recursion is unrolled into a prefix sum of log2(WIDTH) steps. No lane depends on a later one.
    """
    zero, one, least = (ir.Constant(decay[0].type, [value] * WIDTH) for value in (0.0, 1.0, NEGLIGIBLE))
    total = _multiply(builder, values, _subtract(builder, [one], [_repeat(builder, decay[0], 0)]))
    for step in (2**i for i in range(WIDTH.bit_length() - 1)):
        earlier = [_shuffle(builder, zero, x, list(range(WIDTH - step, 2 * WIDTH - step))) for x in total]
        total = _add(builder, total, _multiply(builder, earlier, [_repeat(builder, decay[0], step - 1)]))
    total = _add(builder, total, _multiply(builder, [_repeat(builder, x, WIDTH - 1) for x in before], decay))
    return [builder.select(builder.fcmp_ordered("<", _llvm(builder, "fabs", x), least), zero, x) for x in total]


@intrinsic
def any_lane(typing: Any, mask: Lanes) -> Any:
    """any_lane(mask): whether the mask holds in at least one lane."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        bits = builder.bitcast(values[0], ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), lower


@intrinsic
def lane_sum(typing: Any, lanes: Lanes) -> Any:
    """lane_sum(x): the scalar sum of the lanes."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        parts = _split(context, builder, values[0], lanes, _real(lanes.scalar))
        for step in (2**i for i in range(WIDTH.bit_length() - 1)):
            parts = _add(builder, parts, [_shuffle(builder, x, x, [i ^ step for i in range(WIDTH)]) for x in parts])
        sums = [builder.extract_element(x, ir.IntType(32)(0)) for x in parts]
        return cgutils.make_anonymous_struct(builder, sums) if len(sums) == 2 else sums[0]

    return lanes.scalar(lanes), lower


def _vector_array(context: Any, builder: ir.IRBuilder, kind: Any, shape: ir.Value, place: Any) -> ir.Value:
    """An array of vectors. `place(bytes)` gives its address and the owner of that memory."""
    sizes = cgutils.unpack_tuple(builder, shape)
    strides = [context.get_constant(types.intp, WIDTH * kind.dtype.scalar.bitwidth // 8)]
    for size in reversed(sizes):
        strides.insert(0, builder.mul(strides[0], size))
    data, owner = place(strides[0])
    array = context.make_array(kind)(context, builder)
    populate_array(array, builder.bitcast(data, array.data.type), sizes, strides[1:], strides[-1], owner)
    return array._getvalue()


@intrinsic
def zeros(typing: Any, shape: types.BaseTuple, like: Any) -> Any:
    """zeros(shape, like): an array of vectors of the type of the scalar `like`, aligned to cache lines."""
    kind = types.Array(Lanes(like), len(shape), "C", aligned=False)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        def allocate(size: ir.Value) -> tuple[ir.Value, ir.Value]:
            memory = context.nrt.meminfo_alloc_aligned(builder, size, 64)
            data = context.nrt.meminfo_data(builder, memory)
            cgutils.memset(builder, data, size, 0)
            return data, memory

        return _vector_array(context, builder, kind, values[0], allocate)

    return kind(shape, like), lower


@intrinsic
def as_vectors(typing: Any, memory: types.Array, shape: types.BaseTuple, like: Any) -> Any:
    """as_vectors(memory, shape, like): like `zeros`, but a view of the start of an array that outlives the kernel."""
    kind = types.Array(Lanes(like), len(shape), "C", aligned=False)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        source = context.make_array(memory)(context, builder, values[0])
        return _vector_array(context, builder, kind, values[1], lambda size: (source.data, None))

    return (kind(memory, shape, like), lower) if memory.layout == "C" else None


def _locate(context: Any, builder: ir.IRBuilder, kind: types.Array, array: ir.Value, index: ir.Value) -> Any:
    """Where array[index] lies, the bytes left in its row, whether they fill a vector, and a spare vector."""
    view = context.make_array(kind)(context, builder, array)
    indices = cgutils.unpack_tuple(builder, index)
    left = builder.sub(cgutils.unpack_tuple(builder, view.shape)[-1], indices[-1])
    flat = ir.VectorType(context.get_value_type(_real(kind.dtype)), WIDTH * (1 + _is_complex(kind.dtype)))
    address = builder.bitcast(cgutils.get_item_pointer(context, builder, kind, view, indices), flat.as_pointer())
    whole = builder.icmp_signed(">=", left, left.type(WIDTH))
    return address, builder.mul(left, view.itemsize), whole, cgutils.alloca_once(builder, flat), flat


@intrinsic
def load(typing: Any, array: types.Array, index: types.BaseTuple) -> Any:
    """load(array, index): the WIDTH numbers of a C-ordered array from `index` on, with zeros past the row's end."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        address, size, whole, spare, flat = _locate(context, builder, array, *values)
        with builder.if_then(builder.not_(whole), likely=False):
            builder.store(ir.Constant(flat, None), spare)
            cgutils.raw_memcpy(builder, spare, address, size, 1)
        numbers = builder.load(builder.select(whole, address, spare), align=1)
        step = flat.count // WIDTH
        orders = [list(range(first, flat.count, step)) for first in range(step)]
        return _join(builder, [_shuffle(builder, numbers, numbers, order) for order in orders])

    return (Lanes(array.dtype)(array, index), lower) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: types.Array, index: types.BaseTuple, lanes: Lanes) -> Any:
    """store(array, index, x): write the lanes to a C-ordered array from `index` on, as far as the row's end."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        address, size, whole, spare, _ = _locate(context, builder, array, *values[:2])
        numbers, *imaginary = _split(context, builder, values[2], lanes, _real(lanes.scalar))
        if imaginary:
            numbers = _shuffle(builder, numbers, imaginary[0], [i // 2 + i % 2 * WIDTH for i in range(2 * WIDTH)])
        builder.store(numbers, builder.select(whole, address, spare), align=1)
        with builder.if_then(builder.not_(whole), likely=False):
            cgutils.raw_memcpy(builder, address, spare, size, 1)
        return context.get_dummy_value()

    return (types.none(array, index, lanes), lower) if array.layout == "C" and array.dtype == lanes.scalar else None
