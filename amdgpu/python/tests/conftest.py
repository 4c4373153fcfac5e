"""Settings that tinygrad and Triton read when they are imported."""

import os
import tempfile

_folder = tempfile.TemporaryDirectory()
os.environ.update(
    # This file is no library, so tinygrad fails to load LLVM, as where there is none.
    LLVM_PATH=__file__,
    CACHEDB=os.path.join(_folder.name, "cache.db"),
    PARALLEL="0",
    # With no default device, tinygrad would go looking for real GPUs.
    DEV="PYTHON",
    TRITON_CACHE_DIR=os.path.join(_folder.name, "triton"),
    TRITON_DEFAULT_FP_FUSION="1",
)
