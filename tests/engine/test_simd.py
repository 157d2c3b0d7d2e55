import os
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding, ir

from scripts.make_sample import portraits
from streamdet import Detector
from streamdet.engine import simd
from streamdet.engine.simd import BACKENDS, I8, I32, SIMD, available_backends
from tests.conftest import ROOT

OTHERS = [name for name in available_backends() if name != SIMD.name]
DETECT = "import sys, numpy, streamdet; print(streamdet.Detector(threshold=0).detect(numpy.load(sys.argv[1])))"


def python_in(backend, *arguments):
    environment = os.environ | {"STREAMDET_VECTOR": backend}
    return subprocess.run([sys.executable, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize("backend", OTHERS)
def test_every_other_backend_equals_numpy(backend):
    result = python_in(backend, "-m", "pytest", "-q", "tests/engine/test_vector.py")
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("backend", OTHERS)
def test_every_other_backend_detects_the_same_to_the_last_bit(backend, tmp_path):
    image = portraits()[0]
    np.save(tmp_path / "image.npy", image)
    expected = Detector(threshold=0).detect(image)
    assert expected
    assert python_in(backend, "-c", DETECT, tmp_path / "image.npy").stdout.strip() == str(expected)


def test_numba_set_to_a_generic_processor_gets_the_portable_backend(monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", "generic")
    assert python_in("", "-c", "from streamdet.engine.simd import SIMD; print(SIMD.name)").stdout == "portable\n"


@pytest.mark.parametrize(("listed", "best"), [("fp asimd asimdrdm asimddp", "dotprod"), ("fp asimd crc32", "portable")])
def test_on_arm_linux_the_kernel_says_whether_there_is_a_dot_product(listed, best, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nFeatures\t: {listed}\nCPU part\t: 0xd0b\n")
    monkeypatch.setattr(simd, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(simd.codegen, "get_host_cpu_features", lambda: "+crc,+fp-armv8,+neon")
    assert next(iter(available_backends())) == best


def test_a_backend_that_the_processor_lacks_is_refused_by_name():
    assert "STREAMDET_VECTOR is 'mmx'" in python_in("mmx", "-c", "import streamdet.engine.simd").stderr


@pytest.mark.parametrize(
    ("name", "triple", "features", "instruction"),
    [
        ("vnni", "x86_64-linux-gnu", "+avx512vnni,+avx512bw", "vpdpbusd"),
        ("avxvnni", "x86_64-linux-gnu", "+avxvnni", "{vex}\tvpdpbusd"),
        ("avx2", "x86_64-linux-gnu", "+avx2", "vpmaddubsw"),
        ("dotprod", "aarch64-linux-gnu", "+dotprod", "sdot"),
        ("portable", "aarch64-linux-gnu", "", "mla"),
    ],
)
def test_each_backend_cross_compiles_to_its_instruction(name, triple, features, instruction):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    if not _has_target(triple):
        pytest.skip(f"this LLVM cannot compile for {triple}")
    backend = next(backend for backend in BACKENDS if backend.name == name)
    sums, values = ir.VectorType(I32, backend.lanes), ir.VectorType(I8, 4 * backend.lanes)
    function = ir.Function(ir.Module(), ir.FunctionType(sums, [sums, values, values]), "multiply_add")
    builder = ir.IRBuilder(function.append_basic_block())
    start, *operands = function.args
    builder.ret(backend.end(builder, start, backend.multiply_add(builder, backend.begin(start), *operands)))
    machine = binding.Target.from_triple(triple).create_target_machine(features=features)
    assert instruction in machine.emit_assembly(binding.parse_assembly(str(function.module)))


def _has_target(triple):
    try:
        return bool(binding.Target.from_triple(triple))
    except RuntimeError:
        return False
