"""Compiles LLVM IR to AMDGPU code objects, without LLVM."""

import dataclasses
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from gisel._native import ffi, lib

__all__ = [
    "CodeObject",
    "Context",
    "Error",
    "ErrorKind",
    "Kernel",
    "Options",
    "Target",
    "disassemble",
]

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
    """Why an input or a target was refused. `line` and `column` count from 1, or are None.

    For bitcode they count in what `disassemble` gives, and the message names the instruction.
    """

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
    assembly: str | None = dataclasses.field(default=None, repr=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The choices for one compile.

    fp_contract: "fast" lets all products and sums be fused, and not only those that are marked.
    kernels: the names of the kernels to keep, or None for all.
    launch_lds_bytes: the local memory that a launch adds, which limits occupancy.
    line_tables: whether to write them, from the input's `!dbg`.
    jobs: how many threads may share the functions of a large module.
    """

    fp_contract: Literal["on", "fast"] = "on"
    kernels: Sequence[str] | None = None
    launch_lds_bytes: int = 0
    line_tables: bool = False
    jobs: int = 1

    def __post_init__(self) -> None:
        if self.fp_contract not in _CONTRACTIONS:
            raise ValueError(f'fp_contract is "on" or "fast", not {self.fp_contract!r}')
        if self.jobs < 1 or not 0 <= self.launch_lds_bytes < 1 << 32:
            raise ValueError("jobs is at least 1, and launch_lds_bytes has 32 bits and no sign")
        if self.kernels is not None:
            if isinstance(self.kernels, str) or any("\0" in name for name in self.kernels):
                raise ValueError("kernels is a sequence of names with no NUL in them")
            object.__setattr__(self, "kernels", tuple(self.kernels))


_CONTRACTIONS = {"on": lib.GISEL_FP_CONTRACT_ON, "fast": lib.GISEL_FP_CONTRACT_FAST}
_DEFAULTS = Options()


class Target:
    """A processor or a target id, such as "gfx1100" or "gfx942:sramecc+:xnack-", with features
    such as "+wavefrontsize64,+cumode".

    A library is LLVM IR or bitcode as `bytes`, or else the path of a file. Each is read once, and
    a compile takes from it what the module reaches. Threads may share a target.
    """

    def __init__(
        self,
        processor: str,
        features: str = "",
        libraries: Iterable[bytes | str | os.PathLike[str]] = (),
    ):
        if "\0" in processor + features:
            raise Error("unsupported", "no processor or feature has a NUL in its name", None, None)
        if isinstance(libraries, str | bytes):
            raise TypeError("libraries is a list, even if there is one")
        self._arguments = processor, features
        self._libraries = [
            it if isinstance(it, bytes) else Path(it).read_bytes() for it in libraries
        ]
        target = _make("GiselTarget", lib.gisel_target_new, processor.encode(), features.encode())
        self._handle = ffi.gc(target, lib.gisel_target_free)
        for it in self._libraries:
            target = _make("GiselTarget", lib.gisel_target_with_library, self._handle, it, len(it))
            self._handle = ffi.gc(target, lib.gisel_target_free)

    def __reduce__(self) -> tuple[type["Target"], tuple[str, str, list[bytes]]]:
        return type(self), (*self._arguments, self._libraries)

    def __repr__(self) -> str:
        return f"Target{self._arguments}"


class Context:
    """Compiles LLVM IR, bitcode or MIR for a target, and keeps its memory between modules.

    Threads that share one take turns. With one each they compile in parallel.
    """

    def __init__(self, target: Target):
        self._target = target
        self._lock = threading.Lock()
        self._options: Options | None = _DEFAULTS
        context = _make("GiselContext", lib.gisel_context_new, target._handle)
        self._handle = ffi.gc(context, lib.gisel_context_free)

    def __reduce__(self) -> tuple[type["Context"], tuple[Target]]:
        return type(self), (self._target,)

    def compile_object(
        self, source: str | bytes, options: Options = _DEFAULTS, *, assembly: bool = False
    ) -> CodeObject:
        """The code object, with its assembly if that is asked for, or else an `Error`."""
        format_ = lib.GISEL_FORMAT_OBJECT_AND_ASSEMBLY if assembly else lib.GISEL_FORMAT_OBJECT
        with self._compiled(source, options, format_) as output:
            indices = range(lib.gisel_output_kernel_count(output))
            kernels = tuple(_kernel(lib.gisel_output_kernel(output, index)) for index in indices)
            text = _string(lib.gisel_output_assembly(output)) if assembly else None
            return CodeObject(data=_data(output), kernels=kernels, assembly=text)

    def compile_assembly(self, source: str | bytes, options: Options = _DEFAULTS) -> str:
        """The code object's assembly."""
        with self._compiled(source, options, lib.GISEL_FORMAT_ASSEMBLY) as output:
            return _data(output).decode()

    def compile_mir(self, source: str | bytes, options: Options = _DEFAULTS) -> str:
        """The selected instructions, as MIR."""
        with self._compiled(source, options, lib.GISEL_FORMAT_MIR) as output:
            return _data(output).decode()

    def check(self, source: str | bytes, options: Options = _DEFAULTS) -> list[Error]:
        """All that keeps the source from compiling to a code object, in its order."""
        text = source.encode() if isinstance(source, str) else source
        with self._lock:
            self._use(options)
            return _errors(lib.gisel_check(self._handle, text, len(text)))

    @contextmanager
    def _compiled(self, source: str | bytes, options: Options, format_: int) -> Iterator[Any]:
        text = source.encode() if isinstance(source, str) else source
        with self._lock:
            self._use(options)
            output = _make("GiselOutput", lib.gisel_compile, self._handle, text, len(text), format_)
        try:
            yield output
        finally:
            lib.gisel_output_free(output)

    def _use(self, options: Options) -> None:
        if options is self._options:
            return
        # If this is interrupted, the next compile must set them all again.
        self._options, context = None, self._handle
        names = [ffi.new("char[]", name.encode()) for name in options.kernels or ()]
        array = ffi.NULL if options.kernels is None else ffi.new("char *[]", [*names, ffi.NULL])
        _raise(lib.gisel_context_set_kernels(context, array, len(names)))
        _raise(lib.gisel_context_set_fp_contract(context, _CONTRACTIONS[options.fp_contract]))
        _raise(lib.gisel_context_set_launch_lds_bytes(context, options.launch_lds_bytes))
        _raise(lib.gisel_context_set_line_tables(context, bool(options.line_tables)))
        _raise(lib.gisel_context_set_jobs(context, options.jobs))
        self._options = options


def disassemble(data: bytes) -> str:
    """The instructions of a code object from any compiler, or the LLVM IR text of bitcode."""
    output = _make("GiselOutput", lib.gisel_disassemble, data, len(data))
    try:
        return _data(output).decode()
    finally:
        lib.gisel_output_free(output)


def _make(c_type: str, function: Any, *arguments: object) -> Any:
    """Calls a function that gives a handle in its last argument, and raises its error."""
    place = ffi.new(f"{c_type} **")
    _raise(function(*arguments, place))
    return place[0]


def _raise(error: Any) -> None:
    if error:
        raise _errors(error)[0]


def _errors(first: Any) -> list[Error]:
    """Takes over an error or NULL, and those that it leads to."""
    errors = []
    error = first = ffi.gc(first, lib.gisel_error_free)
    while error:
        kind = _KINDS.get(lib.gisel_error_kind(error), "internal")
        line, column = lib.gisel_error_line(error), lib.gisel_error_column(error)
        message = _string(lib.gisel_error_message(error))
        errors.append(Error(kind, message, line or None, column or None))
        error = lib.gisel_error_next(error)
    return errors


def _data(output: Any) -> bytes:
    return bytes(ffi.buffer(lib.gisel_output_data(output), lib.gisel_output_size(output)))


_COUNTS = [field.name for field in dataclasses.fields(Kernel) if field.type is int]


def _kernel(struct: Any) -> Kernel:
    return Kernel(name=_string(struct.name), **{name: getattr(struct, name) for name in _COUNTS})
