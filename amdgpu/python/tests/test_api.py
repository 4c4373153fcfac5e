"""The package by itself."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import gisel

SOURCE = """
@tile = internal addrspace(3) global [64 x i32] undef
define amdgpu_kernel void @"größe"(i32 %i) {
  %at = getelementptr i32, ptr addrspace(3) @tile, i32 %i
  store volatile i32 1, ptr addrspace(3) %at
  ret void
}"""


@pytest.fixture
def context():
    return gisel.Context(gisel.Target("gfx1100", "+wavefrontsize64"))


def by_command(emit):
    call = ["gisel", "compile", "-", "--mcpu=gfx1100", "--mattr=+wavefrontsize64", f"--emit={emit}"]
    return subprocess.check_output(call, input=SOURCE.encode())


def test_each_format_is_what_the_command_writes(context):
    code = context.compile_object(SOURCE)
    assert code.data == by_command("hsaco")
    assert [(it.name, it.lds_bytes, it.scratch_bytes) for it in code.kernels] == [("größe", 256, 0)]
    assert context.compile_assembly(SOURCE.encode()) == by_command("asm").decode()
    assert context.compile_mir(SOURCE) == by_command("mir").decode()


def test_an_error_has_a_place_and_a_cause_and_crosses_processes(context):
    with pytest.raises(gisel.Error) as caught:
        context.compile_object(SOURCE.replace("i32 1,", "i32 %j,"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.line, error.column) == ("invalid", 5, 22)
    assert str(error) == "5:22: `%j` is not defined"
    with pytest.raises(gisel.Error, match="bitcode is malformed"):
        context.compile_object(b"BC\xc0\xde\x00")
    assert context.compile_object(SOURCE).data == by_command("hsaco")


@pytest.mark.parametrize("arguments", [("sm_90",), ("gfx900\0",), ("gfx900", "+wavefrontsize32")])
def test_a_target_that_does_not_exist_is_refused(arguments):
    with pytest.raises(gisel.Error) as caught:
        gisel.Target(*arguments)
    assert (caught.value.kind, caught.value.line) == ("unsupported", None)


def test_threads_may_share_a_context_or_copy_it(context):
    contexts = [context, pickle.loads(pickle.dumps(context))] * 20
    with ThreadPoolExecutor(8) as pool:
        objects = set(pool.map(lambda it: it.compile_object(SOURCE), contexts))
    assert [it.data for it in objects] == [by_command("hsaco")]


def test_options_hold_for_one_compile_and_match_the_commands(context):
    path = Path(__file__).parents[3] / "tests/bitcode/common.19.bc"
    name, bitcode = "arithmetic é", path.read_bytes()
    options = gisel.Options(
        fp_contract="fast", kernels=[name], launch_lds_bytes=30000, line_tables=True, jobs=2
    )
    code = context.compile_object(bitcode, options, assembly=True)
    flags = ["--fp-contract=fast", f"--kernel={name}", "--launch-lds=30000", "-g"]
    call = ["gisel", "compile", path, "--mcpu=gfx1100", "--mattr=+wavefrontsize64", *flags]
    assert code.data == subprocess.check_output(call)
    assert code.assembly == context.compile_assembly(bitcode, options) and ".loc" in code.assembly
    assert [(it.name, it.occupancy) for it in code.kernels] == [(name, 1)]
    assert "s_endpgm" in gisel.disassemble(code.data) and "define" in gisel.disassemble(bitcode)
    assert context.compile_object(SOURCE).data == by_command("hsaco")
    for wrong in {"fp_contract": "slow"}, {"kernels": "k"}, {"jobs": 0}, {"launch_lds_bytes": -1}:
        with pytest.raises(ValueError):
            gisel.Options(**wrong)


def test_libraries_cross_processes_and_a_check_lists_what_is_left(context, tmp_path):
    calls = "".join(f"call void @{name}()\n" for name in "abc")
    source = f"define void @f() {{\n{calls}ret void }}"
    source += "".join(f"declare void @{name}()\n" for name in "abc")
    assert [(it.kind, it.line) for it in context.check(source)] == [
        ("unsupported", line) for line in (2, 3, 4)
    ]
    (tmp_path / "a.ll").write_text("define void @a() { ret void }")
    target = gisel.Target("gfx942", libraries=[tmp_path / "a.ll", b"define void @c() { ret void }"])
    [error] = pickle.loads(pickle.dumps(gisel.Context(target))).check(source)
    assert "`b`" in error.message and context.check(SOURCE) == []


def test_tinygrad_is_optional():
    script = "import gisel, sys; assert 'tinygrad' not in sys.modules; print(gisel.__version__)"
    version = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert f"gisel {version}" == subprocess.check_output(["gisel", "--version"], text=True)


@pytest.mark.parametrize("target_id", ["gfx942:sramecc+:xnack-", "gfx11-generic"])
def test_a_target_id_names_the_code_object(target_id):
    assembly = gisel.Context(gisel.Target(target_id)).compile_assembly(SOURCE)
    assert f'"amdgcn-amd-amdhsa--{target_id}"' in assembly
