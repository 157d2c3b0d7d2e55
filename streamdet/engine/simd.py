"""The backends of the 8-bit multiply-add, one for each family of processors, and the choice between them.

Each takes two vectors of 4n bytes, and adds to lane i of n 32-bit sums the dot product of bytes 4i to 4i + 3. A backend
with no instruction for that sums each half of a lane in 16 bits, and widens the halves after a chain of such steps.
See Note [Seven bits] for why all backends agree.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from llvmlite import binding, ir
from numba.core import cgutils, codegen, config
from numba.core.registry import cpu_target

from streamdet.errors import StreamdetError

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))

CPU_INFO = Path("/proc/cpuinfo")

CHAIN = 4
"""The most steps that are summed in 16 bits."""


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call the LLVM intrinsic `name`."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _vnni(builder: ir.IRBuilder, sums: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    if binding.llvm_version_info[0] < 22:  # these declare the operands as 32-bit lanes
        values, weights = builder.bitcast(values, sums.type), builder.bitcast(weights, sums.type)
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, values, weights)


def _avx2(builder: ir.IRBuilder, halves: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    return builder.add(halves, call(builder, "llvm.x86.avx2.pmadd.ub.sw", halves.type, values, weights))


def _widen_avx2(builder: ir.IRBuilder, halves: ir.Value) -> ir.Value:
    return call(builder, "llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8), halves, halves.type([1] * 16))


def _dotprod(builder: ir.IRBuilder, sums: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, values, weights)


def _portable(builder: ir.IRBuilder, halves: ir.Value, values: ir.Value, weights: ir.Value) -> ir.Value:
    # Even and odd bytes are widened in place, by shifts, which every vector unit has; shuffles cost far more.
    values, weights = builder.bitcast(values, halves.type), builder.bitcast(weights, halves.type)
    eight, low_byte = (halves.type([number] * halves.type.count) for number in (8, 255))
    even = builder.mul(builder.and_(values, low_byte), builder.ashr(builder.shl(weights, eight), eight))
    odd = builder.mul(builder.lshr(values, eight), builder.ashr(weights, eight))
    return builder.add(halves, builder.add(even, odd))


def _widen_portable(builder: ir.IRBuilder, halves: ir.Value) -> ir.Value:
    both = builder.bitcast(halves, ir.VectorType(I32, halves.type.count // 2))
    sixteen = both.type([16] * both.type.count)
    return builder.add(builder.ashr(builder.shl(both, sixteen), sixteen), builder.ashr(both, sixteen))


@dataclass(frozen=True)
class Backend:
    """One way to multiply and add, with the shape of work that fits its registers."""

    name: str
    needs: tuple[str, ...]  # LLVM's names for processor features
    lanes: int  # 32-bit sums in a register
    cells: int  # output cells that a convolution keeps in registers at once
    channels: int  # the most output channels that it keeps for each
    multiply_add: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]
    widen: Callable[[ir.IRBuilder, ir.Value], ir.Value] | None = None

    def begin(self, sums: ir.Value) -> ir.Value:
        """What the first `multiply_add` of a chain adds to."""
        return ir.VectorType(I16, 2 * self.lanes)(None) if self.widen else sums

    def end(self, builder: ir.IRBuilder, sums: ir.Value, chain: ir.Value) -> ir.Value:
        """The `sums` that a chain began from, with its products added."""
        return builder.add(sums, self.widen(builder, chain)) if self.widen else chain


BACKENDS = (
    Backend("vnni", ("avx512vnni", "avx512bw"), 16, 8, 48, _vnni),
    Backend("avxvnni", ("avxvnni",), 8, 6, 16, _vnni),
    Backend("avx2", ("avx2",), 8, 3, 16, _avx2, _widen_avx2),
    Backend("dotprod", ("dotprod",), 4, 4, 16, _dotprod),
    Backend("portable", (), 4, 2, 16, _portable, _widen_portable),
)


def target_processor() -> tuple[str, list[str]]:
    """The name and features of the processor that numba compiles for.

    LLVM's getHostCPUFeatures never reports ARM's dot product. All Apple silicon has it, and Linux calls it asimddp.
    """
    name = config.CPU_NAME or binding.get_host_cpu_name()
    features = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
    listed = "+neon" in features and CPU_INFO.is_file() and b"asimddp" in CPU_INFO.read_bytes().split()
    if listed and name == "generic":  # LLVM does not know this processor, so it must be told, if it is not too late
        config.CPU_FEATURES = ",".join(dict.fromkeys([*features, "+dotprod"]))
        return name, cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    return name, features + ["+dotprod"] * (listed or name.startswith("apple-"))


def available_backends() -> dict[str, Backend]:
    """The backends that run on that processor, fastest first. LLVM aborts on any other."""
    features = target_processor()[1]
    return {backend.name: backend for backend in BACKENDS if all(f"+{need}" in features for need in backend.needs)}


def _chosen_backend() -> Backend:
    backends = available_backends()
    name = os.environ.get("STREAMDET_VECTOR") or next(iter(backends))
    if name not in backends:
        raise StreamdetError(f"STREAMDET_VECTOR is {name!r}, but this processor runs only {', '.join(backends)}")
    return backends[name]


SIMD = _chosen_backend()
