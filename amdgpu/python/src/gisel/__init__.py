"""Compiles LLVM IR to AMDGPU code objects, without LLVM."""

import dataclasses
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from gisel._native import ffi, lib

__all__ = ["CodeObject", "Context", "Error", "ErrorKind", "Kernel", "Target"]

ErrorKind = Literal["invalid", "unsupported", "limit", "internal"]

_KINDS: dict[int, ErrorKind] = {
    lib.GISEL_ERROR_INVALID: "invalid",
    lib.GISEL_ERROR_UNSUPPORTED: "unsupported",
    lib.GISEL_ERROR_LIMIT: "limit",
}


def _string(pointer: Any) -> str:
    return str(ffi.string(pointer), "utf-8")


__version__ = _string(lib.gisel_version())


class Error(Exception):
    """Why an input or a target was refused. `line` and `column` count from 1, or are None."""

    def __init__(self, kind: ErrorKind, message: str, line: int | None, column: int | None):
        super().__init__(kind, message, line, column)
        self.kind, self.message, self.line, self.column = kind, message, line, column

    def __str__(self) -> str:
        return f"{self.line}:{self.column}: {self.message}" if self.line else self.message


@dataclasses.dataclass(frozen=True, kw_only=True)
class Kernel:
    """What one kernel needs of the machine. Scratch is for a work-item, LDS for a work-group."""

    name: str
    code_bytes: int
    sgprs: int
    vgprs: int
    agprs: int
    sgpr_spills: int
    vgpr_spills: int
    lds_bytes: int
    scratch_bytes: int
    occupancy: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class CodeObject:
    """The ELF file that HIP and the HSA loader take, and its kernels in the module's order."""

    data: bytes = dataclasses.field(repr=False)
    kernels: tuple[Kernel, ...]


class Target:
    """A processor or a target id, such as "gfx1100" or "gfx942:sramecc+:xnack-", with features
    such as "+wavefrontsize64,+cumode".

    Threads may share it.
    """

    def __init__(self, processor: str, features: str = ""):
        if "\0" in processor + features:
            raise Error("unsupported", "no processor or feature has a NUL in its name", None, None)
        self._arguments = processor, features
        target = _make("GiselTarget", lib.gisel_target_new, processor.encode(), features.encode())
        self._handle = ffi.gc(target, lib.gisel_target_free)

    def __reduce__(self) -> tuple[type["Target"], tuple[str, str]]:
        return type(self), self._arguments

    def __repr__(self) -> str:
        return f"Target{self._arguments}"


class Context:
    """Compiles LLVM IR or MIR text for a target, and keeps its memory between modules.

    Threads that share one take turns. With one each they compile in parallel.
    """

    def __init__(self, target: Target):
        self._target = target
        self._lock = threading.Lock()
        context = _make("GiselContext", lib.gisel_context_new, target._handle)
        self._handle = ffi.gc(context, lib.gisel_context_free)

    def __reduce__(self) -> tuple[type["Context"], tuple[Target]]:
        return type(self), (self._target,)

    def compile_object(self, source: str | bytes) -> CodeObject:
        """The code object, or else an `Error`."""
        with self._compiled(source, lib.GISEL_FORMAT_OBJECT) as output:
            indices = range(lib.gisel_output_kernel_count(output))
            kernels = tuple(_kernel(lib.gisel_output_kernel(output, index)) for index in indices)
            return CodeObject(data=_data(output), kernels=kernels)

    def compile_assembly(self, source: str | bytes) -> str:
        """The code object's assembly."""
        with self._compiled(source, lib.GISEL_FORMAT_ASSEMBLY) as output:
            return _data(output).decode()

    def compile_mir(self, source: str | bytes) -> str:
        """The selected instructions, as MIR."""
        with self._compiled(source, lib.GISEL_FORMAT_MIR) as output:
            return _data(output).decode()

    @contextmanager
    def _compiled(self, source: str | bytes, format_: int) -> Iterator[Any]:
        text = source.encode() if isinstance(source, str) else source
        with self._lock:
            output = _make("GiselOutput", lib.gisel_compile, self._handle, text, len(text), format_)
        try:
            yield output
        finally:
            lib.gisel_output_free(output)


def _make(c_type: str, function: Any, *arguments: object) -> Any:
    """Calls a function that gives a handle in its last argument, and raises its error."""
    place = ffi.new(f"{c_type} **")
    if error := function(*arguments, place):
        error = ffi.gc(error, lib.gisel_error_free)
        raise Error(
            _KINDS.get(lib.gisel_error_kind(error), "internal"),
            _string(lib.gisel_error_message(error)),
            lib.gisel_error_line(error) or None,
            lib.gisel_error_column(error) or None,
        )
    return place[0]


def _data(output: Any) -> bytes:
    return bytes(ffi.buffer(lib.gisel_output_data(output), lib.gisel_output_size(output)))


_COUNTS = [field.name for field in dataclasses.fields(Kernel) if field.type is int]


def _kernel(struct: Any) -> Kernel:
    return Kernel(name=_string(struct.name), **{name: getattr(struct, name) for name in _COUNTS})
