"""A tinygrad device whose GPU is `gisel run`. Its renderer and its loader are tinygrad's own."""

import itertools
import json
import struct
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tinygrad.device import Compiled
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.autogen import amdgpu_kd, hsa, libc
from tinygrad.runtime.ops_amd import AMDProgram
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support.elf import elf_loader

# tinygrad sets up no other user SGPRs.
SUPPLIED = (
    hsa.AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER
    | hsa.AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_DISPATCH_PTR
    | hsa.AMD_KERNEL_CODE_PROPERTIES_ENABLE_SGPR_KERNARG_SEGMENT_PTR
)
WAVE32 = 0x400
WGP_MODE = 1 << 29


def load(elf, arch):
    """The code object, with only what `AMDProgram` puts on the GPU left in its code and data."""
    copied = []
    allocator = SimpleNamespace(
        alloc=lambda size, _: SimpleNamespace(va_addr=0, size=size),
        free=lambda *_: None,
        _copyin=lambda _, image: copied.append(bytes(image)),
    )
    gpu = SimpleNamespace(
        allocator=allocator,
        iface=SimpleNamespace(props={"lds_size_in_kb": 64}),
        target=(int(arch[3:-2]),),
        prof_prg_counter=itertools.count(),
        sqtt_enabled=False,
        synchronize=lambda: None,
        _ensure_has_local_memory=lambda _: None,
    )
    program = AMDProgram(gpu, elf)
    [image] = copied

    sections = {section.name: section for section in elf_loader(elf.lib)[1]}
    names, table = sections[".dynstr"].content, sections[".dynsym"].content
    symbols = {
        names[name:].partition(b"\0")[0].decode(): address
        for name, address in struct.iter_unpack("<I4xQ8x", table)
    }
    assert program.aql_prog_addr == symbols[f"{elf.name}.kd"]
    assert program.prog_addr == symbols[elf.name] and program.prog_addr % 256 == 0
    descriptor = amdgpu_kd.llvm_amdhsa_kernel_descriptor_t
    descriptor = descriptor.from_buffer_copy(image, program.aql_prog_addr)
    assert descriptor.kernel_code_properties & ~(SUPPLIED | WAVE32) == 0
    assert descriptor.kernarg_preload == 0 and program.rsrc1 & WGP_MODE == 0

    loaded = bytearray(elf.lib)
    for header in (section.header for section in sections.values()):
        assert header.sh_type != libc.SHT_NOBITS, "tinygrad gives such a section no memory"
        if header.sh_type == libc.SHT_PROGBITS:
            contents = image[header.sh_addr :][: header.sh_size]
            loaded[header.sh_offset : header.sh_offset + header.sh_size] = contents
    return bytes(loaded)


class SimulatedProgram:
    def __init__(self, device, elf):
        self.arch, self.elf, self.code = device.arch, elf, load(elf, device.arch)

    def __call__(self, *buffers, global_size, local_size, vals=(), **_):
        arguments = [{"kind": "buffer", "size": len(it), "hex": it.hex()} for it in buffers]
        for value, (_, _, dtype, _) in zip(vals, self.elf.signature[len(buffers) :], strict=True):
            arguments.append({"kind": "value", "hex": struct.pack(dtype.fmt, value).hex()})
        case = {
            "name": self.elf.name,
            "kernel": self.elf.name,
            "grid": [groups * size for groups, size in zip(global_size, local_size, strict=True)],
            "group": local_size,
            "args": arguments,
        }
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "cases.json").write_text(json.dumps({"cases": [case]}))
            call = f"gisel run - --mcpu {self.arch} --cases cases.json --save-buffers ."
            run = subprocess.run(call.split(), input=self.code, cwd=folder, capture_output=True)
            assert (run.returncode, run.stderr) == (0, b""), (run.stdout + run.stderr).decode()
            for index, buffer in enumerate(buffers):
                # A buffer may be passed twice, and the copy that was only read must not win.
                contents = (folder / f"0.{index}.bin").read_bytes()
                if contents.hex() != arguments[index]["hex"]:
                    buffer[:] = contents


class SimulatedDevice(Compiled):
    """`SIMULATED:gfx1100`, and so on."""

    def __init__(self, name):
        arch = name.partition(":")[2]
        super().__init__(
            name, PythonAllocator(self), [AMDLLVMRenderer], SimulatedProgram, arch=arch
        )
