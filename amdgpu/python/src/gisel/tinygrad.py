"""Takes the place of LLVM in tinygrad 0.14's AMD back end."""

import warnings
from typing import Any

from tinygrad.device import Compiled, CompileError, Compiler
from tinygrad.helpers import Target
from tinygrad.renderer import Renderer
from tinygrad.renderer.cstyle import HIPRenderer
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.support import compiler_llvm

import gisel
from gisel._launcher import launch

__all__ = ["GiselCompiler", "install"]

_StockCompiler = compiler_llvm.AMDLLVMCompiler
_stock_select_renderer = Compiled._select_renderer


class GiselCompiler(Compiler):
    """Compiles what `AMDLLVMRenderer` writes. What gisel refuses goes to LLVM, if that is there."""

    def __init__(self, arch: str):
        # With no key, tinygrad's disk cache is left alone. It would save a fraction of a
        # millisecond, and would go on serving the code of an older build.
        super().__init__(cachekey=None)
        self.arch = arch
        self._context: gisel.Context | None = None
        self._llvm: Compiler | None = None
        try:
            self._context = gisel.Context(gisel.Target(arch, "+cumode"))
        except gisel.Error as error:
            self._turn_to_llvm(arch, error, "")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.arch,)

    def compile(self, src: str) -> bytes:
        if self._context:
            try:
                return self._context.compile_object(src).data
            except gisel.Error as error:
                # The user never sees the text that the line number counts in.
                line = "\n" + src.split("\n")[error.line - 1] if error.line else ""
                self._turn_to_llvm("a kernel", error, line)
        assert self._llvm
        return self._llvm.compile(src)

    def disassemble(self, lib: bytes) -> None:
        print(gisel.disassemble(lib), end="")

    def _turn_to_llvm(self, subject: str, error: gisel.Error, line: str) -> None:
        try:
            self._llvm = self._llvm or _StockCompiler(self.arch)
        except AttributeError:  # tinygrad's word for a library that is absent
            raise CompileError(f"{error}{line}") from error
        message = f"gisel left {subject} to LLVM: {error.message}{line}"
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def install() -> None:
    """Makes AMD devices render LLVM IR and compile it with gisel, in workers too.

    A renderer that `DEV` names is still taken. Call this before a device first runs a kernel.
    """
    # The renderer looks this name up each time that it is made.
    compiler_llvm.AMDLLVMCompiler = GiselCompiler  # type: ignore[assignment, misc]
    AMDLLVMRenderer.__reduce__ = _reduce_renderer  # type: ignore[assignment, method-assign]
    Compiled._select_renderer = _select_renderer  # type: ignore[assignment, method-assign]


def _select_renderer(device: Compiled) -> Renderer:
    """A device takes the first of its renderers that works, which is HIP's where ROCm is."""
    if device.renderers[0] is HIPRenderer:
        device.renderers.sort(key=lambda kind: kind is not AMDLLVMRenderer)
    return _stock_select_renderer(device)


def _reduce_renderer(renderer: AMDLLVMRenderer) -> tuple[Any, ...]:
    return _rebuild_renderer, (type(renderer), renderer.target)


def _rebuild_renderer(kind: type[AMDLLVMRenderer], target: Target) -> AMDLLVMRenderer:
    """A worker is a new interpreter, which does not run the main module and so has no `install`."""
    install()
    return kind(target)


if __name__ == "__main__":
    # Workers must be able to import what they are sent.
    import gisel.tinygrad

    launch("gisel.tinygrad", gisel.tinygrad.install)
