"""Compile times and modelled cycles of `triton_cases` with gisel, beside stock Triton's.

usage: python beside_triton.py [PROCESSOR...], with the `gisel` command on the path.
"""

import os
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from statistics import geometric_mean

import numpy as np
import triton
from simulated_triton import ARCHES, Driver
from triton import knobs
from triton_cases import CASES

import gisel.triton

RUNS = 3


def launch(name: str, driver: Driver, hook: object) -> Callable[[], float]:
    """Runs a case. What it returns compiles the kernel again, and gives the CPU time of that."""
    calls = []
    knobs.runtime.add_stages_inspection_hook = hook
    knobs.compilation.listener = lambda *, src, metadata, **_: calls.append((src, metadata))
    triton.runtime.driver.set_active(driver)
    CASES[name](np.random.default_rng(0))
    knobs.compilation.listener = None
    [(source, metadata)] = calls
    options = {key: metadata[key] for key in ("num_warps", "debug", "sanitize_overflow")}

    def compile_time() -> float:
        knobs.runtime.add_stages_inspection_hook = hook
        start = time.process_time()
        triton.compile(source, options=options)
        return time.process_time() - start

    return compile_time


def main() -> None:
    warnings.simplefilter("error", RuntimeWarning)
    knobs.compilation.always_compile = True
    gisel.triton.install()
    hook = knobs.runtime.add_stages_inspection_hook
    print("Times faster; then modelled cycles over stock's, for one wave and at occupancy")
    for arch in sys.argv[1:] or ARCHES:
        rows, totals = [], np.zeros(2)
        for name in CASES:
            stock, ours = Driver(arch, ("--tolerate-llvm-22",)), Driver(arch)
            timers = launch(name, stock, None), launch(name, ours, hook)
            # In turn, since the machine's speed drifts.
            times = np.min([[timer() for timer in timers] for _ in range(RUNS)], axis=0)
            rows.append([times[0] / times[1], *np.divide(ours.cycles, stock.cycles)])
            totals += times
            print(f"  {name:24}", *(f"{it:5.2f}" for it in rows[-1]), flush=True)
        means = (f"{geometric_mean(it):5.3f}" for it in zip(*rows, strict=True))
        print(f"{arch:26}", *means, f"in all {totals[0]:.2f} s and {totals[1]:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(TRITON_CACHE_DIR=cache, TRITON_DEFAULT_FP_FUSION="1")
        main()
