"""The real tinygrad renders and loads, gisel compiles and simulates, and numpy has the answer."""

import os
import re
import subprocess
import sys
import sysconfig

import numpy as np
import pytest
import simulated
from tinygrad import Context, Device, Tensor, Variable, dtypes
from tinygrad.device import CompileError
from tinygrad.engine import worker
from tinygrad.helpers import diskcache_put

from gisel.tinygrad import GiselCompiler, install

ARCHES = ["gfx1100", "gfx942", "gfx1200"]
sys.modules["tinygrad.runtime.ops_simulated"] = simulated
install()


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layernorm(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def conv2d(x, w):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], axis=(2, 3))
    return np.einsum("nchwij,ocij->nohw", windows, w)


def bf16(x):
    bits = x.astype("f4").view("u4")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view("f4")


def both(function):
    return function, function


def arithmetic(a, b):
    return a * b + (a ^ b) - (a >> 3) + a // (b | 1) + a % (b | 1)


def dense(x, w):
    return (x @ w).relu().square().sum().gradient(w)[0]


# name: (inputs as "dtype shape", with tinygrad, with numpy)
OPERATIONS = {
    **{f"arithmetic_{t}": ([f"{t} 67"] * 2, *both(arithmetic)) for t in ["i1", "u1", "i2", "u2"]},
    **{f"arithmetic_{t}": ([f"{t} 64"] * 2, *both(arithmetic)) for t in ["i4", "u4", "i8", "u8"]},
    **{
        f"floats_{t}": ([f"{t} 5 24"] * 2, *both(lambda a, b: a / (b * b + 1) - a * b))
        for t in ["f2", "f4", "f8"]
    },
    **{
        f"transcendental_{t}": (
            [f"{t} 48"],
            lambda x: x.exp() + (x.abs() + 1).log() * x.sin() + x.abs().sqrt() + x.tanh(),
            lambda x: np.exp(x) + np.log(abs(x) + 1) * np.sin(x) + np.sqrt(abs(x)) + np.tanh(x),
        )
        for t in ["f2", "f4", "f8"]
    },
    **{
        f"cast_{a}_{b}": (
            [f"{a} 40"],
            lambda x, b=b: (x * 3).cast(np.dtype(b).name),
            lambda x, b=b: (x * 3).astype(b),
        )
        for a, b in map(str.split, ["f4 i1", "f2 i8", "f8 f2", "u8 f4", "i8 f8", "i1 f2"])
    },
    "bfloat16": (
        ["f4 96"] * 2,
        lambda a, b: (a.cast(dtypes.bfloat16) * b.cast(dtypes.bfloat16)).contiguous().float(),
        lambda a, b: bf16(bf16(a) * bf16(b)),
    ),
    "bool": (["f4 33", "i2 33"], *both(lambda a, b: (a < 0) ^ (b > 99) | (a > 1))),
    "where": (
        ["f4 7 1", "f4 9"],
        lambda a, b: (a > b).where(a, 2),
        lambda a, b: np.where(a > b, a, np.float32(2)),
    ),
    "sum_in_lds": (["f4 4096"], *both(lambda x: x.sum())),
    "max_i1": (["i1 16 300"], *both(lambda x: x.max(1))),
    "sum_i8": (["i8 300 12"], *both(lambda x: x.sum(0))),
    "argmax": (["f2 6 50"], lambda x: x.argmax(1), lambda x: x.argmax(1).astype("i4")),
    "cumsum": (["i4 100"], lambda x: x.cumsum(0), lambda x: x.cumsum(0, dtype="i4")),
    "sort": (["i2 8"], lambda x: x.sort()[0], np.sort),
    "softmax": (["f4 8 100"], lambda x: x.softmax(), softmax),
    "layernorm": (["f4 4 64"], lambda x: x.layernorm(), layernorm),
    "matmul": (["f4 33 20", "f4 20 17"], *both(lambda a, b: a @ b)),
    "matmul_f8": (["f8 16 32", "f8 32 16"], *both(lambda a, b: a @ b)),
    "matrix_cores_f2": (
        ["f2 64 32", "f2 32 64"],
        lambda a, b: a.matmul(b, dtype=dtypes.float),
        lambda a, b: a.astype("f4") @ b.astype("f4"),
    ),
    "matrix_cores_bf16": (
        ["f4 32 32"] * 2,
        lambda *xs: Tensor.matmul(*(x.cast(dtypes.bfloat16).realize() for x in xs), dtype="float"),
        lambda a, b: bf16(a) @ bf16(b),
    ),
    "conv2d": (["f4 1 3 8 8", "f4 4 3 3 3"], lambda x, w: x.conv2d(w, padding=1), conv2d),
    "max_pool": (
        ["u1 1 2 8 8"],
        lambda x: x.max_pool2d(2),
        lambda x: x.reshape(1, 2, 4, 2, 4, 2).max((3, 5)),
    ),
    "movement": (
        ["i2 5 7"],
        lambda x: x.pad(((1, 2), (0, 3))).flip(0).T.cat(x[:1, :4].repeat(1, 2)),
        lambda x: np.vstack([np.pad(x, ((1, 2), (0, 3)))[::-1].T, np.tile(x[:1, :4], 2)]),
    ),
    "gather": (["f4 16 8", "i4 10"], *both(lambda table, i: table[i & 15])),
    "symbolic": (
        ["f4 6 20"],
        lambda x: x[:, : Variable("n", 1, 20).bind(13)].sum(1),
        lambda x: x[:, :13].sum(1),
    ),
    "gradient": (["f4 8 12", "f4 12 4"], dense, lambda x, w: x.T @ (2 * np.maximum(x @ w, 0))),
}
TOLERANCES = {"float16": 1e-2, "float32": 1e-4, "float64": 1e-9}


def random_array(generator, description):
    dtype, *shape = description.split()
    dtype, shape = np.dtype(dtype), [int(size) for size in shape]
    if dtype.kind == "f":
        return generator.normal(size=shape).astype(dtype)
    return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)


def pairs():
    """Each operation on one processor in turn, or on all of them with GISEL_FULL."""
    for index, name in enumerate(OPERATIONS):
        takes_all = "GISEL_FULL" in os.environ or name == "matrix_cores_f2"
        for arch in ARCHES if takes_all else [ARCHES[index % len(ARCHES)]]:
            yield name, arch


@pytest.mark.parametrize(("name", "arch"), list(pairs()))
def test_operation(name, arch, monkeypatch):
    sources, compile_ = [], GiselCompiler.compile
    monkeypatch.setattr(
        GiselCompiler, "compile", lambda self, src: sources.append(src) or compile_(self, src)
    )
    inputs, with_tinygrad, with_numpy = OPERATIONS[name]
    generator = np.random.default_rng(0)
    arrays = [random_array(generator, description) for description in inputs]
    result = with_tinygrad(*(Tensor(it, device=f"SIMULATED:{arch}") for it in arrays)).numpy()
    assert sources
    if name.startswith("matrix_cores"):
        assert re.search(r"@llvm\.amdgcn\.(wmma|mfma)", "".join(sources))
    expected = with_numpy(*arrays)
    if tolerance := TOLERANCES.get(expected.dtype.name):
        np.testing.assert_allclose(result, expected, tolerance, tolerance, strict=True)
    else:
        np.testing.assert_array_equal(result, expected, strict=True)


def test_workers_rebuild_the_renderer_with_our_compiler():
    x = Tensor(np.arange(11, dtype="i4"), device="SIMULATED:gfx1100")
    doubled, total = x * 2, x.sum()
    with Context(PARALLEL=1):
        Tensor.realize(doubled, total)
    assert worker.worker_pool is not None
    worker.terminate_worker_pool()
    assert (doubled.tolist(), total.item()) == (list(range(0, 22, 2)), 55)


def test_without_install_there_is_no_llvm_to_fall_back_on():
    script = "from tinygrad import Device; Device['NULL'].renderer"
    environment = {**os.environ, "DEV": "NULL:AMDLLVM:gfx1100"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert b"failed to load library llvm" in run.stderr


def test_what_llvm_left_in_the_cache_is_not_used():
    source = "define amdgpu_kernel void @k() { ret void }"
    diskcache_put("compile_llvm_gfx1100_+cumode_opt", source, b"LLVM's")
    assert Device["SIMULATED:gfx1100"].compiler.compile_cached(source).startswith(b"\x7fELF")


def test_errors_are_tinygrads_and_show_the_line():
    with pytest.raises(CompileError, match="2:9: `%x` is not defined\n ret i8 %x"):
        GiselCompiler("gfx1100").compile("define i8 @f() {\n ret i8 %x\n}")
    with pytest.raises(CompileError, match="unknown processor"):
        GiselCompiler("gfx1")


def launched(script, tmp_path, **environment):
    """Runs a script through the launcher, where tinygrad can load LLVM."""
    (tmp_path / "script.py").write_text(script)
    command = [sys.executable, "-m", "gisel.tinygrad", tmp_path / "script.py"]
    environment |= {name: it for name, it in os.environ.items() if name not in ("LLVM_PATH", "DEV")}
    run = subprocess.run(
        command, env={"DEV": "PYTHON", **environment}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run


@pytest.mark.parametrize(
    ("dev", "expected"), [("AMD", "AMDLLVMRenderer"), ("AMD:HIP", "HIPRenderer")]
)
def test_our_renderer_is_taken_where_hips_works_unless_that_is_named(dev, expected, tmp_path):
    script = """if True:
        from tinygrad.device import Compiled
        from tinygrad.renderer.cstyle import HIPRenderer
        from tinygrad.renderer.llvmir import AMDLLVMRenderer
        HIPRenderer.__init__ = lambda *_: None
        device = Compiled("AMD", None, [HIPRenderer, AMDLLVMRenderer], None, arch="gfx1100")
        print(type(device.renderer).__name__)
    """
    assert launched(script, tmp_path, DEV=dev).stdout.strip() == expected


def test_a_refused_kernel_goes_to_llvm_with_one_warning(tmp_path):
    library = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}/libLLVM-22.so"
    if not os.path.exists(library):
        pytest.skip("LLVM 22 is absent")
    script = """if True:
        from tinygrad import Device
        compiler = Device.default.compiler
        for _ in range(2):
            code = compiler.compile("define fp128 @f(fp128 %x) { ret fp128 %x }")
        assert code.startswith(b"\\x7fELF")
    """
    run = launched(script, tmp_path, DEV="NULL:AMDLLVM:gfx1100", LLVM_PATH=library)
    assert run.stderr.count("gisel left a kernel to LLVM: the type `fp128`") == 1


def test_disassembly_needs_no_llvm(capsys):
    compiler = GiselCompiler("gfx1100")
    compiler.disassemble(compiler.compile("define amdgpu_kernel void @k() { ret void }"))
    assert "s_endpgm" in capsys.readouterr().out
