"""Takes the place of LLVM in tinygrad 0.14's AMD back end."""

from typing import Any

from tinygrad.device import CompileError, Compiler
from tinygrad.helpers import Target, amdgpu_disassemble
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

import gisel

__all__ = ["GiselCompiler", "install"]


class GiselCompiler(Compiler):
    """Compiles what `AMDLLVMRenderer` writes, as `AMDLLVMCompiler` does."""

    def __init__(self, arch: str):
        # With no key, tinygrad's disk cache is left alone. It would save a fraction of a
        # millisecond, and would go on serving the code of an older build.
        super().__init__(cachekey=None)
        self.arch = arch
        try:
            self._context = gisel.Context(gisel.Target(arch, "+cumode"))
        except gisel.Error as error:
            raise CompileError(str(error)) from error

    def compile(self, src: str) -> bytes:
        try:
            return self._context.compile_object(src).data
        except gisel.Error as error:
            # The user never sees the text that the line number counts in.
            line = "\n" + src.split("\n")[error.line - 1] if error.line else ""
            raise CompileError(f"{error}{line}") from error

    def disassemble(self, lib: bytes) -> None:
        amdgpu_disassemble(lib)


def install() -> None:
    """Gives a `GiselCompiler` to every `AMDLLVMRenderer` made from now on, in workers too.

    A device keeps its renderer, so call this before it first runs a kernel.
    """
    # The renderer looks this name up each time that it is made.
    compiler_llvm.AMDLLVMCompiler = GiselCompiler  # type: ignore[assignment, misc]
    AMDLLVMRenderer.__reduce__ = _reduce_renderer  # type: ignore[assignment, method-assign]


def _reduce_renderer(renderer: AMDLLVMRenderer) -> tuple[Any, ...]:
    return _rebuild_renderer, (type(renderer), renderer.target)


def _rebuild_renderer(kind: type[AMDLLVMRenderer], target: Target) -> AMDLLVMRenderer:
    """A worker is a new interpreter, which does not run the main module and so has no `install`."""
    install()
    return kind(target)
