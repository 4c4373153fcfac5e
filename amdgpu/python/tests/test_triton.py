"""The real Triton lowers and launches, gisel compiles and simulates, and numpy has the answer."""

import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
import triton
import triton.language as tl
import triton_kernels
from simulated_triton import ARCHES, Driver, Tensor
from triton import knobs
from triton_cases import CASES

import gisel
from gisel.triton import install

install()
SAMPLE = ["product_f16", "product_of_microscaled", "attention_causal", "paged_attention"]
SAMPLE += ["rms_norm", "device_maths_f64", "unusual"]
OURS = "from triton import knobs; print(knobs.runtime.add_stages_inspection_hook()[0])"


@pytest.fixture(autouse=True)
def no_fallback():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        yield


def pairs():
    """Some kernels on one processor in turn, or all on all of them with GISEL_FULL."""
    if "GISEL_FULL" in os.environ:
        return [(name, arch) for name in CASES for arch in ARCHES]
    return [(name, ARCHES[index % len(ARCHES)]) for index, name in enumerate(SAMPLE)]


@pytest.mark.parametrize(("name", "arch"), pairs())
def test_kernel(name, arch):
    triton.runtime.driver.set_active(Driver(arch))
    CASES[name](np.random.default_rng(0))


def softmax(**options):
    triton.runtime.driver.set_active(Driver("gfx1100"))
    row = Tensor(np.zeros(512, "f4"))
    return triton_kernels.softmax[1,](row, row, 512, 512, **options)


def test_the_stages_are_ours_and_follow_the_options():
    kernel = softmax(enable_fp_fusion=False, wgp_cu_mode="cu")
    context = gisel.Context(gisel.Target("gfx1100", "+cumode"))
    options = gisel.Options(launch_lds_bytes=kernel.metadata.shared, line_tables=True)
    code = context.compile_object(kernel.asm["llir"], options, assembly=True)
    assert (kernel.name, kernel.kernel, kernel.asm["amdgcn"]) == (
        "softmax",
        code.data,
        code.assembly,
    )
    assert ".amdhsa_workgroup_processor_mode 0" in kernel.asm["amdgcn"]
    assert ".amdhsa_workgroup_processor_mode 1" in softmax().asm["amdgcn"]


@triton.jit
def square_and_add(x):
    value = tl.load(x + tl.arange(0, 64))
    tl.store(x + tl.arange(0, 64), value * value - 1)


def test_products_are_fused_only_if_triton_allows_it():
    triton.runtime.driver.set_active(Driver("gfx942"))
    for fuses, expected in [(True, 2**-12 + 2**-26), (False, 2**-12)]:
        x = Tensor(np.full(64, 1 + 2**-13, "f4"))
        square_and_add[1,](x, num_warps=1, enable_fp_fusion=fuses)
        assert x.array[0] == expected


@triton.jit
def repeat_directive(x):
    value = tl.load(x + tl.program_id(0)) + tl.num_programs(1)
    text: tl.constexpr = ".irp n, 1, 2\nv_add_nc_u32 $0, \\n, $0\n.endr"
    sum_ = tl.inline_asm_elementwise(text, "=v,0", [value], tl.int32, True, 1)
    tl.store(x + tl.program_id(0), sum_)


def test_a_refused_kernel_goes_to_llvm_with_one_warning():
    triton.runtime.driver.set_active(Driver("gfx1201", ("--tolerate-llvm-22",)))
    x = Tensor(np.array([10, 20], "i4"))
    with pytest.warns(RuntimeWarning, match="left `repeat_directive` to LLVM: .*irp") as caught:
        kernel = repeat_directive[2,](x, num_warps=1)
    assert len(caught) == 1 and x.array.tolist() == [14, 24]
    assert "Kernel info" in kernel.asm["amdgcn"]


def test_too_much_lds_is_left_for_triton_to_report():
    triton.runtime.driver.set_active(Driver("gfx942"))
    x = Tensor(np.zeros(16, "f4"))
    with pytest.raises(triton.OutOfResources, match="shared memory"):
        triton_kernels.product[1,](x, x, x, *[16] * 6, 64, 64, 256, num_warps=16)


def test_an_earlier_hook_still_runs_and_is_in_the_key(monkeypatch):
    seen = []

    def earlier(*arguments):
        seen.extend(arguments[1] if arguments else [])
        return "mine", "1"

    monkeypatch.setattr(knobs.runtime, "add_stages_inspection_hook", earlier)
    install()
    install()
    assert knobs.runtime.add_stages_inspection_hook()[0] == f"minegisel-{gisel.__version__}"
    assert "Kernel info" not in softmax().asm["amdgcn"] and seen.count("hsaco") == 1


def test_the_launcher_runs_a_script_or_a_module_as_python_would(tmp_path):
    (tmp_path / "beside.py").write_text(OURS)
    (tmp_path / "script.py").write_text("import sys, beside; print(__name__, *sys.argv[1:])")
    launcher = [sys.executable, "-m", "gisel.triton"]
    for program, folder in [([tmp_path / "script.py"], "/"), (["-m", "script"], tmp_path)]:
        printed = subprocess.check_output([*launcher, *program, "-m", "x"], cwd=folder, text=True)
        assert printed == f"gisel-{gisel.__version__}\n__main__ -m x\n"
    assert subprocess.run(launcher, capture_output=True).returncode == 2
