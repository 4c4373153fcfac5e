"""Launches of the kernels in `triton_kernels`. Each checks what was written against numpy."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
import triton_kernels as kernels
from numpy.testing import assert_allclose, assert_array_equal
from simulated_triton import Tensor

Random = np.random.Generator


def floats(random: Random, *shape: int) -> np.ndarray:
    """Multiples of 1/8, which every format holds and whose products sum exactly."""
    return (random.integers(-8, 9, shape) / 8).astype("f4")


def tensor(values: np.ndarray, dtype: str, *, is_huge: bool = False) -> Tensor:
    if dtype == "bfloat16":
        return Tensor((values.astype("f4").view("u4") >> 16).astype("u2"), dtype, is_huge=is_huge)
    return Tensor(values.astype(dtype), is_huge=is_huge)


def zeros(dtype: str, *shape: int) -> Tensor:
    return tensor(np.zeros(shape), dtype)


def check(found: Tensor, expected: np.ndarray) -> None:
    error = {"bfloat16": 2e-2, "float16": 3e-3, "float32": 2e-5, "float64": 1e-13}[found.dtype]
    values = found.array
    if found.dtype == "bfloat16":
        values = (values.astype("u4") << 16).view("f4")
    assert_allclose(values, expected, error, error * np.abs(expected).mean())


def softmax_of(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def product(random: Random, dtype: str, tile: int, depth: int, warps: int, is_huge=False) -> None:
    m, n, k = tile - 16, tile, 8 * depth - 16
    a, b = floats(random, m, k), floats(random, k, n)
    tensors = [tensor(it, dtype, is_huge=is_huge) for it in (a, b, np.zeros((m, n)))]
    kernels.product[1,](*tensors, m, n, k, k, n, n, tile, tile, depth, num_warps=warps)
    check(tensors[2], a @ b)


def product_of_bytes(random: Random) -> None:
    m, n, k = 128, 128, 512
    a, b = (random.integers(-128, 128, (size, k), "i1") for size in (m, n))
    a_scale, b_scale, c = floats(random, m) / 64, floats(random, n) / 64, zeros("float16", m, n)
    tensors = Tensor(a), Tensor(b), c, Tensor(a_scale), Tensor(b_scale)
    kernels.product_of_bytes[1,](*tensors, m, n, k, 128, 128, 64, num_warps=8)
    check(c, a.astype("i4") @ b.astype("i4").T * np.outer(a_scale, b_scale))


def product_of_nibbles(random: Random) -> None:
    m, n, k = 9, 64, 512
    a, scales, c = floats(random, m, k), floats(random, k // 64, n), zeros("float16", m, n)
    weights = random.integers(0, 16, (k // 8, 8, n), "u4")
    words = (weights << np.arange(0, 32, 4, "u4")[:, None]).sum(1, "u4").view("i4")
    tensors = tensor(a, "float16"), Tensor(words), c, tensor(scales, "float16")
    kernels.product_of_nibbles[1,](*tensors, m, n, k, 16, 64, 64)
    check(c, a @ ((weights.reshape(k, n) - 8.0) * scales.repeat(64, 0)))


def product_in_parts(random: Random) -> None:
    m, n, k = 64, 64, 1024
    a, b, c = floats(random, m, k), floats(random, k, n), zeros("float32", m, n)
    tensors = tensor(a, "float16"), tensor(b, "float16"), c
    kernels.product_in_parts[1, 2](*tensors, m, n, k, 64, 64, 64)
    check(c, a @ b)


def product_of_microscaled(random: Random) -> None:
    m, n, k = 64, 64, 512
    magnitudes = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])

    def operand(rows: int) -> tuple[Tensor, Tensor, np.ndarray]:
        codes = random.integers(0, 16, (rows, k), "u1")
        scales = random.integers(126, 129, (rows, k // 32), "u1")
        values = np.append(magnitudes, -magnitudes)[codes] * 2 ** (scales - 127.0).repeat(32, 1)
        return Tensor(codes[:, ::2] | codes[:, 1::2] << 4), Tensor(scales), values

    (a, a_scale, x), (b, b_scale, y), c = operand(m), operand(n), zeros("float32", m, n)
    kernels.product_of_microscaled[1,](a, b, c, a_scale, b_scale, m, n, k, 64, 64, 128)
    check(c, x @ y.T)


def experts(random: Random) -> None:
    tokens, n, k = 100, 128, 384
    x, w, gates = floats(random, tokens, k), floats(random, 2, n, k), floats(random, tokens)
    order, chosen = random.permutation(128).astype("i4"), np.array([1, 0], "i4")
    out = zeros("bfloat16", tokens, n)
    tensors = tensor(x, "bfloat16"), tensor(w, "bfloat16"), out, Tensor(order), Tensor(chosen)
    kernels.experts[2, 1](*tensors, Tensor(gates), tokens, n, k, 64, 128, 64)
    own = w[chosen[order.argsort()[:tokens] // 64]]
    check(out, np.einsum("tk,tnk,t->tn", x, own, gates))


def attention(random: Random, dtype: str, depth: int, is_causal: bool, warps: int) -> None:
    length, scale = 256, depth**-0.5
    q, k, v = (floats(random, length, depth) for _ in range(3))
    out = zeros(dtype, length, depth)
    tensors = *(tensor(it, dtype) for it in (q, k, v)), out
    kernels.attention[2, 1](*tensors, scale, length, depth, 128, 32, is_causal, num_warps=warps)
    scores = q @ k.T * scale
    check(out, softmax_of(np.where(np.tri(length) + (not is_causal), scores, -np.inf)) @ v)


def paged_attention(random: Random) -> None:
    depth, heads, page, pages, length = 128, 16, 32, 8, 230
    q, k, v = floats(random, heads, depth), *floats(random, 2, pages, page, depth)
    table, out = random.permutation(pages).astype("i4"), zeros("float16", heads, depth)
    tensors = *(tensor(it, "float16") for it in (q, k, v)), out, Tensor(table)
    lengths = Tensor(np.array([length], "i4"))
    kernels.paged_attention[1,](*tensors, lengths, 0.1, pages, depth, heads, page)
    k, v = (it[table].reshape(-1, depth)[:length] for it in (k, v))
    check(out, softmax_of(q @ k.T * 0.1) @ v)


def softmax(random: Random) -> None:
    x, out = floats(random, 2, 4000) * 4, zeros("float32", 2, 4000)
    kernels.softmax[2,](Tensor(x), out, 4000, 4096, num_warps=8)
    check(out, softmax_of(x))


def rms_norm(random: Random) -> None:
    x, residual, weight = floats(random, 2, 4096), floats(random, 2, 4096), floats(random, 4096)
    out = zeros("bfloat16", 2, 4096)
    tensors = *(tensor(it, "bfloat16") for it in (x, residual, weight)), out
    kernels.rms_norm[2,](*tensors, 4096, 1e-6, 4096, num_warps=8)
    x += residual
    check(out, x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * weight)


def layer_norm(random: Random) -> None:
    x, weight, bias = floats(random, 2, 5001), floats(random, 5001), floats(random, 5001)
    out = zeros("float16", 2, 5001)
    kernels.layer_norm[2,](*(tensor(it, "float16") for it in (x, weight, bias)), out, 5001, 1024)
    x -= x.mean(1, keepdims=True)
    check(out, x / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias)


def rotary(random: Random) -> None:
    x, angles, positions = floats(random, 2, 28, 128), floats(random, 8, 64), np.array([5, 2])
    cosines, sines, out = np.cos(angles), np.sin(angles), tensor(x, "bfloat16")
    kernels.rotary[2,](out, Tensor(cosines), Tensor(sines), Tensor(positions), 28, 32, 64)
    turned = (x[..., :64] + 1j * x[..., 64:]) * np.exp(1j * angles[positions, None])
    check(out, np.concatenate([turned.real, turned.imag], -1))


def cross_entropy(random: Random) -> None:
    logits, labels, out = floats(random, 2, 32000) * 4, np.array([777, -1]), zeros("float32", 2)
    kernels.cross_entropy[2,](tensor(logits, "bfloat16"), Tensor(labels), out, 32000, 4096)
    check(out, np.array([-np.log(softmax_of(logits[0].astype("f8"))[777]), 0]))


def swiglu(random: Random) -> None:
    (gate, up), out = floats(random, 2, 4000) * 4, zeros("float16", 4000)
    kernels.swiglu[2,](tensor(gate, "float16"), tensor(up, "float16"), out, 4000, 2048)
    check(out, gate / (1 + np.exp(-gate)) * up)


def quantise(random: Random) -> None:
    x, scales = floats(random, 32, 128), zeros("float32", 32)
    out = Tensor(np.zeros((32, 128), "u1"), "float8_e4m3fn")
    kernels.quantise[2,](tensor(x, "bfloat16"), out, scales, 16, 128)
    check(scales, np.abs(x).max(1) / 448)
    exponent, fraction = out.array >> 3 & 15, (out.array & 7) / 8
    values = (fraction + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - 7.0)
    assert_allclose(np.where(out.array >> 7, -values, values) * scales.array[:, None], x, 1 / 16)


def running_sum(random: Random) -> None:
    x, out = random.integers(-999, 999, 6000, "i4"), zeros("int32", 6000)
    kernels.running_sum[1,](Tensor(x), out, 6000, 1024)
    assert_array_equal(out.array, x.cumsum())


def histogram(random: Random) -> None:
    x, counts = random.integers(0, 128, 2048, "i4"), zeros("int32", 128)
    kernels.histogram[2,](Tensor(x), counts, 1024, 128)
    assert_array_equal(counts.array, np.bincount(x, minlength=128))


def sample(random: Random) -> None:
    logits, noise, out = floats(random, 2, 2000), zeros("float32", 2, 2000), zeros("int32", 2)
    kernels.sample[2,](Tensor(logits), noise, out, 1234, 2000, 2048)
    assert_array_equal(out.array, (logits + noise.array).argmax(1))
    # Those of Gumbel's distribution.
    assert_allclose([noise.array.mean(), noise.array.var()], [np.euler_gamma, np.pi**2 / 6], 0.1)


def sort_rows(random: Random) -> None:
    x, out = random.normal(size=(16, 64)).astype("f4"), zeros("float32", 16, 64)
    kernels.sort_rows[2,](Tensor(x), out, 8, 64)
    assert_array_equal(out.array, np.sort(x))


def device_maths(random: Random, dtype: str) -> None:
    x, out = random.normal(size=1024).astype(dtype), zeros(dtype, 1024)
    kernels.device_maths[2,](Tensor(x), out, 512)
    check(out, np.sin(x) + np.vectorize(math.erf)(x) + np.abs(x) ** x)


def add_under_a_lock(random: Random) -> None:
    x, total = floats(random, 3, 1024), zeros("float32", 1024)
    kernels.add_under_a_lock[3,](Tensor(x), total, zeros("int32", 1), 1024)
    check(total, x.sum(0))


def unusual(random: Random) -> None:
    x, out = random.integers(0, 1 << 31, (2, 1024), "i4"), zeros("int32", 2, 1024)
    kernels.unusual[2,](Tensor(x), out, 2048, 1024, debug=True, sanitize_overflow=False)
    assert_array_equal(out.array, np.bitwise_count(x) + np.array([[2048], [2048 + 31]]))


CASES: dict[str, Callable[[Random], None]] = {
    "product_f16": partial(product, dtype="float16", tile=128, depth=64, warps=8),
    "product_f16_huge": partial(
        product, dtype="float16", tile=128, depth=32, warps=4, is_huge=True
    ),
    "product_f32": partial(product, dtype="float32", tile=64, depth=32, warps=4),
    "attention_f16": partial(attention, dtype="float16", depth=128, is_causal=False, warps=8),
    "attention_causal": partial(attention, dtype="bfloat16", depth=64, is_causal=True, warps=4),
    "device_maths_f32": partial(device_maths, dtype="float32"),
    "device_maths_f64": partial(device_maths, dtype="float64"),
} | {
    case.__name__: case
    for case in [
        *(product_of_bytes, product_of_nibbles, product_in_parts, product_of_microscaled, experts),
        *(paged_attention, softmax, rms_norm, layer_norm, rotary, cross_entropy, swiglu, quantise),
        *(running_sum, histogram, sample, sort_rows, add_under_a_lock, unusual),
    ]
}
