"""The forms of the 8-bit multiply-add, one for each family of processors, and the choice between them.

Each takes `sums` (n 32-bit lanes) and two vectors of 4n bytes, and adds to lane i the dot product of bytes 4i to
4i + 3. See Note [Seven bits] for why they agree.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass

from llvmlite import binding, ir
from numba.core import cgutils, codegen, config

from streamdet.errors import StreamdetError

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call the LLVM intrinsic `name`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _vnni(builder: ir.IRBuilder, sums: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    if binding.llvm_version_info[0] < 22:  # these declare the operands as 32-bit lanes
        values, weights = builder.bitcast(values, sums.type), builder.bitcast(weights, sums.type)
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, sums, values, weights)


def _avx2(builder: ir.IRBuilder, sums: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    words = ir.VectorType(I16, 16)
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", words, values, weights)
    return builder.add(sums, call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, pairs, words([1] * 16)))


def _dotprod(builder: ir.IRBuilder, sums: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, values, weights)


def _portable(builder: ir.IRBuilder, sums: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    # Even and odd bytes are widened in place, by shifts, which every vector unit has; shuffles cost far more.
    lanes = sums.type.count
    words = ir.VectorType(I16, 2 * lanes)
    eight, sixteen = words([8] * 2 * lanes), sums.type([16] * lanes)
    values, weights = builder.bitcast(values, words), builder.bitcast(weights, words)
    even = builder.mul(builder.and_(values, words([255] * 2 * lanes)), builder.ashr(builder.shl(weights, eight), eight))
    odd = builder.mul(builder.lshr(values, eight), builder.ashr(weights, eight))
    pairs = builder.bitcast(builder.add(even, odd), sums.type)
    low, high = builder.ashr(builder.shl(pairs, sixteen), sixteen), builder.ashr(pairs, sixteen)
    return builder.add(sums, builder.add(low, high))


@dataclass(frozen=True)
class Form:
    """One way to multiply and add, with the shape of work that fits its registers."""

    name: str
    needs: tuple[str, ...]  # LLVM's names for processor features
    lanes: int  # 32-bit sums in a register
    cells: int  # output cells that a convolution keeps in registers at once
    channels: int  # the most output channels that it keeps for each
    multiply_add: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


FORMS = (
    Form("vnni", ("avx512vnni", "avx512bw"), 16, 8, 48, _vnni),
    Form("avx2", ("avx2",), 8, 4, 16, _avx2),
    Form("dotprod", ("dotprod",), 4, 4, 16, _dotprod),
    Form("portable", (), 4, 2, 16, _portable),
)


def available_forms() -> dict[str, Form]:
    """The forms that run on the processor which numba compiles for, fastest first. LLVM aborts on any other."""
    features = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    if (config.CPU_NAME or binding.get_host_cpu_name()).startswith("apple-"):  # macOS lists none, but all have it
        features.append("+dotprod")
    return {form.name: form for form in FORMS if all(f"+{need}" in features for need in form.needs)}


def _chosen_form() -> Form:
    forms = available_forms()
    name = os.environ.get("STREAMDET_VECTOR") or next(iter(forms))
    if name not in forms:
        raise StreamdetError(f"STREAMDET_VECTOR is {name!r}, but this processor runs only {', '.join(forms)}")
    return forms[name]


FORM = _chosen_form()
