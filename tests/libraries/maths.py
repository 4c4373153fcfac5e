"""Prints maths.json, with numpy's values. numpy has no erf, so that is the C library's."""

import json
import math

import numpy as np

XS = [
    0,
    -0.0,
    1e-40,
    0.5,
    -1,
    1,
    2,
    math.pi,
    7.25,
    -100,
    12345.678,
    2e5,
    -3e9,
    1e22,
    3e38,
]
YS = [0, 3, 0.25, -0.75, 1.1, -1.9, 2.6, 1e-20, -4.5, 5.8, 0.9, -7, 1.3, -1.5, 30]
PAIRS = [*zip(XS, YS, strict=True), (math.inf, -math.inf), (math.nan, 1), (1, math.nan)]

cases = []
for kernel, dtype in ("floats", np.float32), ("doubles", np.float64):
    pairs = np.array(PAIRS, dtype)
    with np.errstate(all="ignore"):
        x, y = pairs.astype(np.float64).T
        out = np.stack([np.sin(x), np.abs(x) ** y, np.vectorize(math.erf)(y)], 1).astype(dtype)
    expect = {"type": f"f{8 * out.itemsize}", "hex": out.tobytes().hex(), "ulp": 2}
    args = [
        {"kind": "buffer", "size": out.nbytes, "expect": expect},
        {"kind": "buffer", "size": pairs.nbytes, "hex": pairs.tobytes().hex()},
    ]
    size = [len(pairs), 1, 1]
    cases.append({"name": kernel, "kernel": kernel, "grid": size, "group": size, "args": args})
print(json.dumps({"cases": cases}))
