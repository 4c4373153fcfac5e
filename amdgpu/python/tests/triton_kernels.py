"""Triton kernels of the kinds that models run, with their tiles at production sizes."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def tile_of(m, n, BM: tl.constexpr, BN: tl.constexpr, GROUP: tl.constexpr):
    """Neighbouring programs take tiles in a band of rows, so that they share loads."""
    program, across = tl.program_id(0), tl.cdiv(n, BN)
    first = program // (GROUP * across) * GROUP
    height = min(tl.cdiv(m, BM) - first, GROUP)
    within = program % (GROUP * across)
    row, column = first + within % height, within // height
    return row * BM + tl.arange(0, BM), column * BN + tl.arange(0, BN)


@triton.jit
def product(
    a, b, c, m, n, k, a_row, b_row, c_row, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows, columns = tile_of(m, n, BM, BN, 8)
    inner = tl.arange(0, BK)
    a += (rows % m)[:, None] * a_row + inner[None, :]
    b += inner[:, None] * b_row + (columns % n)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(tl.cdiv(k, BK)):
        left = k - step * BK
        x = tl.load(a, inner[None, :] < left, 0.0)
        total = tl.dot(x, tl.load(b, inner[:, None] < left, 0.0), total)
        a += BK
        b += BK * b_row
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * c_row + columns[None, :], total.to(c.dtype.element_ty), inside)


@triton.jit
def product_of_bytes(
    a, b, c, a_scale, b_scale, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows, columns = tile_of(m, n, BM, BN, 4)
    total = tl.zeros((BM, BN), tl.int32)
    for start in range(0, k, BK):
        inner = start + tl.arange(0, BK)
        x = tl.load(a + rows[:, None] * k + inner[None, :])
        total += tl.dot(x, tl.load(b + columns[None, :] * k + inner[:, None]))
    scaled = total * tl.load(a_scale + rows)[:, None] * tl.load(b_scale + columns)[None, :]
    tl.store(c + rows[:, None] * n + columns[None, :], scaled.to(tl.float16))


@triton.jit
def product_of_nibbles(
    a, b, c, scales, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows, columns = tile_of(m, n, BM, BN, 1)
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(k // BK):
        inner = step * BK + tl.arange(0, BK)
        x = tl.load(a + rows[:, None] * k + inner[None, :], rows[:, None] < m, 0.0)
        words = tl.load(b + (inner // 8)[:, None] * n + columns[None, :])
        weights = ((words >> (inner % 8 * 4)[:, None] & 15) - 8).to(tl.float16)
        total = tl.dot(x, weights * tl.load(scales + step * n + columns)[None, :], total)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16), rows[:, None] < m)


@triton.jit
def product_in_parts(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows, columns = tile_of(m, n, BM, BN, 8)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(tl.program_id(1) * BK, k, tl.num_programs(1) * BK):
        inner = start + tl.arange(0, BK)
        x = tl.load(a + rows[:, None] * k + inner[None, :])
        total = tl.dot(x, tl.load(b + inner[:, None] * n + columns[None, :]), total)
    tl.atomic_add(c + rows[:, None] * n + columns[None, :], total, sem="relaxed")


@triton.jit
def product_of_microscaled(
    a, b, c, a_scale, b_scale, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    rows, columns = tile_of(m, n, BM, BN, 4)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        pairs, blocks = start // 2 + tl.arange(0, BK // 2), start // 32 + tl.arange(0, BK // 32)
        x = tl.load(a + rows[:, None] * (k // 2) + pairs[None, :])
        y = tl.load(b + columns[None, :] * (k // 2) + pairs[:, None])
        x_scale = tl.load(a_scale + rows[:, None] * (k // 32) + blocks[None, :])
        y_scale = tl.load(b_scale + columns[:, None] * (k // 32) + blocks[None, :])
        total = tl.dot_scaled(x, x_scale, "e2m1", y, y_scale, "e2m1", total)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


@triton.jit
def experts(
    x, w, out, order, chosen, gates, tokens, n, k,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
):  # fmt: skip
    expert = tl.load(chosen + tl.program_id(0)).to(tl.int64)
    if expert < 0:
        return
    rows = tl.load(order + tl.program_id(0) * BM + tl.arange(0, BM))
    columns, inner = tl.program_id(1) * BN + tl.arange(0, BN), tl.arange(0, BK)
    live = rows < tokens
    x += rows[:, None] * k + inner[None, :]
    w += expert * n * k + columns[None, :] * k + inner[:, None]
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, BK):
        left = tl.load(x, live[:, None] & (inner[None, :] < k - start), 0.0)
        total = tl.dot(left, tl.load(w, inner[:, None] < k - start, 0.0), total)
        x += BK
        w += BK
    total *= tl.load(gates + rows, live, 0.0)[:, None]
    tl.store(out + rows[:, None] * n + columns[None, :], total.to(tl.bfloat16), live[:, None])


@triton.jit
def attend(scores, values, total, top, mass):
    """One step of the running softmax, with scores in powers of two."""
    new_top = tl.maximum(top, tl.max(scores, 1))
    weights, decay = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
    total = tl.dot(weights.to(values.dtype), values, total * decay[:, None])
    return total, new_top, mass * decay + tl.sum(weights, 1)


@triton.jit
def attention(
    q, k, v, out, scale, length,
    D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, CAUSAL: tl.constexpr,
):  # fmt: skip
    rows, depth = tl.program_id(0) * BM + tl.arange(0, BM), tl.arange(0, D)
    head = tl.program_id(1).to(tl.int64) * length * D
    queries = tl.load(q + head + rows[:, None] * D + depth[None, :])
    total = tl.zeros((BM, D), tl.float32)
    top, mass = tl.full((BM,), float("-inf"), tl.float32), tl.zeros((BM,), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM if CAUSAL else length, BN):
        columns = start + tl.arange(0, BN)
        keys = tl.load(k + head + columns[None, :] * D + depth[:, None])
        scores = tl.dot(queries, keys) * (scale * 1.44269504)
        if CAUSAL:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -1.0e6)
        values = tl.load(v + head + columns[:, None] * D + depth[None, :])
        total, top, mass = attend(scores, values, total, top, mass)
    total /= mass[:, None]
    tl.store(out + head + rows[:, None] * D + depth[None, :], total.to(out.dtype.element_ty))


@triton.jit
def paged_attention(
    q, k, v, out, table, lengths, scale, pages, D: tl.constexpr, H: tl.constexpr, PAGE: tl.constexpr
):
    sequence, depth, slots = tl.program_id(0), tl.arange(0, D), tl.arange(0, PAGE)
    own = (sequence * H + tl.arange(0, H))[:, None] * D + depth[None, :]
    queries, length = tl.load(q + own), tl.load(lengths + sequence)
    total = tl.zeros((H, D), tl.float32)
    top, mass = tl.full((H,), float("-inf"), tl.float32), tl.zeros((H,), tl.float32)
    for index in range(tl.cdiv(length, PAGE)):
        page = tl.load(table + sequence * pages + index).to(tl.int64) * PAGE * D
        live = index * PAGE + slots < length
        keys = tl.load(k + page + slots[None, :] * D + depth[:, None], live[None, :], 0.0)
        scores = tl.where(live[None, :], tl.dot(queries, keys) * scale * 1.44269504, float("-inf"))
        values = tl.load(v + page + slots[:, None] * D + depth[None, :], live[:, None], 0.0)
        total, top, mass = attend(scores, values, total, top, mass)
    tl.store(out + own, (total / mass[:, None]).to(tl.float16))


@triton.jit
def softmax(x, out, n, B: tl.constexpr):
    columns = tl.arange(0, B)
    row = tl.load(x + tl.program_id(0) * n + columns, columns < n, float("-inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + tl.program_id(0) * n + columns, powers / tl.sum(powers), columns < n)


@triton.jit
def rms_norm(x, residual, weight, out, n, epsilon, B: tl.constexpr):
    columns = tl.arange(0, B)
    own, inside = tl.program_id(0) * n + columns, columns < n
    row = tl.load(x + own, inside, 0.0).to(tl.float32) + tl.load(residual + own, inside, 0.0)
    row *= tl.rsqrt(tl.sum(row * row) / n + epsilon) * tl.load(weight + columns, inside)
    tl.store(out + own, row.to(tl.bfloat16), inside)


@triton.jit
def layer_norm(x, weight, bias, out, n, B: tl.constexpr):
    x += tl.program_id(0) * n
    out += tl.program_id(0) * n
    sums, squares = tl.zeros((B,), tl.float32), tl.zeros((B,), tl.float32)
    for start in range(0, n, B):
        columns = start + tl.arange(0, B)
        part = tl.load(x + columns, columns < n, 0.0).to(tl.float32)
        sums += part
        squares += part * part
    mean = tl.sum(sums) / n
    scale = 1 / tl.sqrt(tl.sum(squares) / n - mean * mean + 1e-5)
    for start in range(0, n, B):
        columns = start + tl.arange(0, B)
        inside = columns < n
        part = (tl.load(x + columns, inside) - mean) * scale
        part = part * tl.load(weight + columns, inside) + tl.load(bias + columns, inside)
        tl.store(out + columns, part, inside)


@triton.jit
def rotary(x, cosines, sines, positions, heads, H: tl.constexpr, HALF: tl.constexpr):
    head, depth = tl.arange(0, H)[:, None], tl.arange(0, HALF)[None, :]
    angle = tl.load(positions + tl.program_id(0)) * HALF + depth
    cosine, sine = tl.load(cosines + angle), tl.load(sines + angle)
    x += (tl.program_id(0) * heads + head) * 2 * HALF + depth
    first, second = tl.load(x, head < heads), tl.load(x + HALF, head < heads)
    tl.store(x, first * cosine - second * sine, head < heads)
    tl.store(x + HALF, second * cosine + first * sine, head < heads)


@triton.jit
def cross_entropy(logits, labels, losses, n, B: tl.constexpr):
    logits += tl.program_id(0).to(tl.int64) * n
    top, mass = float("-inf"), 0.0
    for start in range(0, n, B):
        columns = start + tl.arange(0, B)
        part = tl.load(logits + columns, columns < n, float("-inf")).to(tl.float32)
        new_top = tl.maximum(top, tl.max(part))
        top, mass = new_top, mass * tl.exp(top - new_top) + tl.sum(tl.exp(part - new_top))
    label, loss = tl.load(labels + tl.program_id(0)), 0.0
    if label >= 0:
        loss = top + tl.log(mass) - tl.load(logits + label)
    tl.store(losses + tl.program_id(0), loss)


@triton.jit
def swiglu(gate, up, out, n, B: tl.constexpr):
    own = tl.program_id(0) * B + tl.arange(0, B)
    x = tl.load(gate + own, own < n).to(tl.float32)
    tl.store(out + own, x * tl.sigmoid(x) * tl.load(up + own, own < n), own < n)


@triton.jit
def quantise(x, out, scales, ROWS: tl.constexpr, B: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    own = rows[:, None] * B + tl.arange(0, B)[None, :]
    block = tl.load(x + own).to(tl.float32)
    scale = tl.maximum(tl.max(tl.abs(block), 1), 1e-10) / 448
    tl.store(out + own, tl.clamp(block / scale[:, None], -448, 448).to(tl.float8e4nv))
    tl.store(scales + rows, scale)


@triton.jit
def running_sum(x, out, n, B: tl.constexpr):
    carried = 0
    for start in range(0, n, B):
        own = start + tl.arange(0, B)
        part = tl.load(x + own, own < n, 0)
        tl.store(out + own, carried + tl.cumsum(part, 0), own < n)
        carried += tl.sum(part)


@triton.jit
def histogram(x, counts, B: tl.constexpr, BINS: tl.constexpr):
    part = tl.load(x + tl.program_id(0) * B + tl.arange(0, B))
    tl.atomic_add(counts + tl.arange(0, BINS), tl.histogram(part, BINS))


@triton.jit
def sample(logits, noise, out, seed, n, B: tl.constexpr):
    columns = tl.arange(0, B)
    own, inside = tl.program_id(0) * n + columns, columns < n
    gumbel = -tl.log(-tl.log(tl.rand(seed, own) + 1e-20))
    tl.store(noise + own, gumbel, inside)
    scores = tl.load(logits + own, inside, float("-inf")) + gumbel
    tl.store(out + tl.program_id(0), tl.argmax(scores, 0))


@triton.jit
def sort_rows(x, out, ROWS: tl.constexpr, B: tl.constexpr):
    own = (tl.program_id(0) * ROWS + tl.arange(0, ROWS))[:, None] * B + tl.arange(0, B)[None, :]
    tl.store(out + own, tl.sort(tl.load(x + own)))


@triton.jit
def device_maths(x, out, B: tl.constexpr):
    own = tl.program_id(0) * B + tl.arange(0, B)
    value = tl.load(x + own)
    result = libdevice.sin(value) + libdevice.erf(value) + libdevice.pow(tl.abs(value), value)
    tl.store(out + own, result)


@triton.jit
def add_under_a_lock(x, total, lock, B: tl.constexpr):
    columns = tl.arange(0, B)
    part = tl.load(x + tl.program_id(0) * B + columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + columns, tl.load(total + columns) + part)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit(noinline=True)
def mix(x, y):
    return x * 31 + (y ^ (x >> 3))


@triton.jit
def unusual(x, out, n, B: tl.constexpr):
    """Inline assembly, a real call and an assertion."""
    own = tl.program_id(0) * B + tl.arange(0, B)
    tl.device_assert(n > 0, "there are no elements")
    value = tl.load(x + own)
    bits = tl.inline_asm_elementwise("v_bcnt_u32_b32 $0, $1, 0", "=v,v", [value], tl.int32, True, 1)
    tl.store(out + own, bits + mix(tl.program_id(0), n))
