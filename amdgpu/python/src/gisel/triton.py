"""Takes the place of LLVM's optimiser and code generator in Triton 3.9's AMD back end."""

import threading
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from triton import knobs
from triton._C.libtriton import llvm

import gisel
from gisel._launcher import launch

__all__ = ["install"]

_Metadata = dict[str, Any]
_Stages = dict[str, Callable[[Any, _Metadata], Any]]


def install() -> None:
    """Compiles every kernel for an AMD GPU with gisel from now on. An earlier hook still runs."""
    hook = knobs.runtime.add_stages_inspection_hook
    if not isinstance(hook, _Hook):
        knobs.runtime.add_stages_inspection_hook = _Hook(hook)
    llvm.optimize_module = _optimize_module


class _Hook:
    """Triton calls this with no arguments for a part of its cache keys, and with its stages."""

    def __init__(self, earlier: Any):
        self._earlier = earlier

    def __call__(self, *arguments: Any) -> tuple[str, str] | None:
        if not arguments:
            key, digest = self._earlier() if self._earlier else ("", "")
            return f"{key}gisel-{gisel.__version__}", f"{digest}gisel-{gisel.__version__}"
        backend, stages, options, *_ = arguments
        if backend.target.backend == "hip":
            job = _Job(dict(stages), options)
            stages.update(llir=job.make_llir, amdgcn=job.make_amdgcn, hsaco=job.make_hsaco)
        if self._earlier:
            self._earlier(*arguments)
        return None


class _Job:
    """The last three stages of one compile. Between them a user may override a stage's text."""

    def __init__(self, stock: _Stages, options: Any):
        self._stock, self._options = stock, options
        self._llir: str | None = None
        self._code: gisel.CodeObject | None = None
        self.skipped: tuple[Any, tuple[Any, ...], dict[str, Any]]

    def make_llir(self, source: Any, metadata: _Metadata) -> str:
        token = _lowering.set(self)
        try:
            self._llir = str(self._stock["llir"](source, metadata))
        finally:
            _lowering.reset(token)
        return self._llir

    def make_amdgcn(self, source: str, metadata: _Metadata) -> str:
        try:
            self._code = self._compile(source, metadata.get("shared") or 0)
        except gisel.Error as error:
            assembly = self._stock["amdgcn"](self._optimized(source), metadata)
            message = f"gisel left `{metadata['name']}` to LLVM: {error.message}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return str(assembly)
        [kernel] = self._code.kernels
        metadata["name"] = kernel.name
        if knobs.amd.dump_amdgcn:
            print(self._code.assembly)
        return str(self._code.assembly)

    def make_hsaco(self, source: str, metadata: _Metadata) -> bytes:
        if self._code and source == self._code.assembly:
            return self._code.data
        return bytes(self._stock["hsaco"](source, metadata))

    def _compile(self, source: str, lds_bytes: int) -> gisel.CodeObject:
        options = gisel.Options(
            fp_contract="fast" if self._options.enable_fp_fusion else "on",
            launch_lds_bytes=lds_bytes,
            line_tables=not knobs.compilation.disable_line_info,
        )
        try:
            return _context(self._options).compile_object(source, options, assembly=True)
        except gisel.Error as error:
            if error.kind != "limit" or not lds_bytes:
                raise
        # Triton's autotuner expects to hear of too much LDS from Triton, at the launch.
        return self._compile(source, 0)

    def _optimized(self, source: str) -> str:
        """The IR that Triton would have given to LLVM's code generator."""
        if source != self._llir:
            return source
        module, arguments, keywords = self.skipped
        _stock_optimize_module(module, *arguments, **keywords)
        # The optimiser infers these. On gfx12 they are wrong for a grid with an unused dimension.
        for function in module.get_functions():
            for axis in "xyz":
                function.remove_fn_attr(f"amdgpu-no-workgroup-id-{axis}")
        return str(module)


# The hook cannot reach the optimiser, which runs in the middle of a stage.
_stock_optimize_module = llvm.optimize_module
_lowering: ContextVar[_Job | None] = ContextVar("lowering", default=None)


def _optimize_module(module: Any, *arguments: Any, **keywords: Any) -> None:
    if job := _lowering.get():
        job.skipped = module, arguments, keywords
    else:
        _stock_optimize_module(module, *arguments, **keywords)


# Triton may compile on a pool of threads.
_contexts = threading.local()


def _context(options: Any) -> gisel.Context:
    features = "+cumode" if options.wgp_cu_mode == "cu" else ""
    contexts: dict[str, gisel.Context] = vars(_contexts)
    if (key := options.arch + features) not in contexts:
        contexts[key] = gisel.Context(gisel.Target(options.arch, features))
    return contexts[key]


if __name__ == "__main__":
    # The program must find the same classes as it would by importing this module.
    import gisel.triton

    launch("gisel.triton", gisel.triton.install)
