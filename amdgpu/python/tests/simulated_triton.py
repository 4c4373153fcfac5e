"""A Triton driver whose GPU is `gisel run`, and tensors for it."""

import json
import re
import struct
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from triton.backends.compiler import GPUTarget

ARCHES = ["gfx942", "gfx950", "gfx1100", "gfx1201"]
FORMATS = {"i32": "<i", "i64": "<q", "fp32": "<f"}


class Tensor:
    """An array, with the name of its type where numpy has no such type."""

    def __init__(self, array: np.ndarray, dtype: str | None = None, *, is_huge: bool = False):
        self.array, self.dtype = np.array(array, order="C"), dtype or array.dtype.name
        self.is_huge = is_huge

    def data_ptr(self) -> int:
        return 0x1000

    def ptr_range(self) -> int:
        """Triton reaches a tensor of less than 2 GiB through a buffer descriptor."""
        return 1 << 32 if self.is_huge else self.array.nbytes


class Driver:
    """After a launch, `cycles` has the modelled cycles for one wave and at occupancy."""

    def __init__(self, arch: str, flags: tuple[str, ...] = ()):
        self.arch, self.flags, self.cycles = arch, flags, (0, 0)
        lds_bytes = (160 if arch == "gfx950" else 64) << 10
        self.utils = SimpleNamespace(
            get_device_properties=lambda _: {"max_shared_mem": lds_bytes},
            load_binary=lambda name, code, *_: (None, (name, code), 0, 0, 1024),
        )

    def get_current_device(self) -> str:
        return self.arch

    def get_current_stream(self, _: str) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("hip", self.arch, 64 if self.arch.startswith("gfx9") else 32)

    def launcher_cls(self, source, metadata):
        def launch(x, y, z, _stream, function, _packed, _launch, _enter, _exit, *values):
            pairs = zip(source.signature.values(), values, strict=True)
            pairs = [(kind, value) for kind, value in pairs if kind != "constexpr"]
            self._run(*function, (x, y, z), metadata, pairs)

        return launch

    def _run(self, name, code, groups, metadata, pairs) -> None:
        arguments = [
            {"kind": "buffer", "size": value.array.nbytes, "hex": value.array.tobytes().hex()}
            if kind.startswith("*")
            else {"kind": "value", "hex": struct.pack(FORMATS[kind], value).hex()}
            for kind, value in pairs
        ]
        # The global and the profiler's scratch memory.
        arguments += [{"kind": "value", "hex": "00" * 8}] * 2
        items = metadata.num_warps * metadata.warp_size
        case = {"name": name, "kernel": name, "lds": metadata.shared, "args": arguments}
        case |= {"grid": [groups[0] * items, *groups[1:]], "group": [items, 1, 1]}
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "cases.json").write_text(json.dumps({"cases": [case]}))
            call = f"gisel run - --mcpu {self.arch} --cases cases.json --cycles --save-buffers ."
            call = [*call.split(), *self.flags]
            run = subprocess.run(call, input=code, cwd=folder, capture_output=True)
            report = (run.stdout + run.stderr).decode()
            assert (run.returncode, run.stderr) == (0, b""), report
            self.cycles = tuple(map(int, re.findall(r"(\d+) modelled cycles", report)))
            for index, (kind, value) in enumerate(pairs):
                if kind.startswith("*"):
                    saved = np.fromfile(Path(folder, f"0.{index}.bin"), value.array.dtype)
                    value.array = saved.reshape(value.array.shape)
