// Attention for 16-bit floats on the tensor cores, with a running softmax over tiles of keys.
//
// Each warpgroup takes 64 rows, whose queries stay in shared memory. Keys and values have two stages
// there, filled by asynchronous copies and padded with zeros to whole panels. Scores never leave the
// registers: rounded to 16 bits, their weights are the left operand of the product with the values.
// One warpgroup's weights are computed while those of the multiprocessor's others multiply.
//
// A tile's keys are reordered as they are copied, so that a lane's scores are those of neighbouring
// keys, and it reads its part of a mask in one piece.
//
// Sums are float32. Rounding the weights adds up to half an ulp of the weighted mean of |value|.
$include attention_work.cuh
$include half_products.cuh

constexpr int DEPTH = ${depth};
constexpr bool SCALES_LATE = ${int(scales_late)};  // a positive scale does not change which score is top
constexpr int OWN_KEYS = KEYS / 4;  // of one lane
constexpr int PASS = THREADS / 8;  // rows of a panel that the block copies at once
constexpr int QUERY_PANEL = ROWS * PANEL_ROW_BYTES, KEY_PANEL = KEYS * PANEL_ROW_BYTES;
constexpr int KEY_BYTES = DEPTH / 64 * KEY_PANEL, VALUE_BYTES = COLUMNS / 64 * KEY_PANEL;

// This thread's chunk of one row, in each panel.
template <int SIZE>
__device__ inline void copy_row(u32 tile, int panel_bytes, int pass, const u16* row, Index size) {
  const int chunk = threadIdx.x % 8;
  #pragma unroll
  for (int panel = 0; panel < SIZE / 64; ++panel) {
    const int first = 64 * panel + 8 * chunk;
    copy_async(chunk_at(tile, threadIdx.x / 8, chunk) + pass * PASS * PANEL_ROW_BYTES + panel * panel_bytes,
               row + first, ${"size ? 16 : 0" if fills_panels else "2 * min(max((int)size - first, 0), 8)"});
  }
}

template <int SIZE>
__device__ inline void copy_tile(u32 tile, const u16* matrix, Index pitch, Index key, Index end, Index size) {
  const int slot = threadIdx.x / 8;
  const Index own = key + slot % 8 / 2 * OWN_KEYS + slot / 8 * 2 + slot % 2;
  const u16* row = matrix + own * pitch;
  #pragma unroll
  for (int pass = 0; pass < KEYS / PASS; ++pass, row += PASS / 4 * pitch)
    copy_row<SIZE>(tile, KEY_PANEL, pass, row, pass * PASS / 4 < end - own ? size : 0);
}

// Narrows the span to the tiles from the first key that any row sees to the last.
__device__ inline void skim_mask(const Params& p, Work& work) {
  __shared__ int2 seen_by[THREADS / 32];
  int first = work.end - work.begin, last = 0;
  for (int key = threadIdx.x; key < work.end - work.begin; key += THREADS) {
    bool is_seen = false;
    for (int row = 0; row < p.skimmed_rows; ++row)  // from the end, since a later row sees more
      is_seen |= work.bias(work.line(min((Index)ROWS, p.rows) - 1 - row), work.begin + key) != HIDDEN;
    if (is_seen) first = min(first, key), last = key + 1;
  }
  seen_by[threadIdx.x / 32] = {__reduce_min_sync(WARP, first), __reduce_max_sync(WARP, last)};
  __syncthreads();
  for (const int2 seen : seen_by) first = min(first, seen.x), last = max(last, seen.y);
  work.end = work.begin + last;
  work.begin += last ? first / KEYS * KEYS : 0;
}

// Starts the first keys and values on their way to L2 while the previous kernel is finishing. That
// kernel may be writing the mask, which is therefore only a hint here, and must stay out of L1.
__device__ inline void warm_first_tile(const Params& p, const Work& work) {
  const Index key = work.begin + threadIdx.x % KEYS;
  if (key >= work.end || p.row_tiles > 1) return;
$if has_mask and ports[-2].size < 8
  const volatile auto* flag = p.mask + work.at.mask + key * p.mask_step;
  if (bias_of(*flag) == HIDDEN) return;
$end
  const bool takes_key = threadIdx.x / KEYS % 2;
  const u16* row = takes_key ? p.key + work.at.key + key * p.key_row : p.value + work.at.value + key * p.value_row;
  for (int at = 0; at < (takes_key ? p.depth : p.width); at += 64)
    asm volatile("prefetch.global.L2 [%0];" :: "l"(row + at));
}

struct Softmax {
  const Work& work;
  Offsets_line rows[2];
  f32 top[2] = {LOWEST, LOWEST}, total[2] = {};

  __device__ void mask(f32 (&scores)[KEYS / 2], Index key) const {
    const Params& p = work.p;
    const Index own = key + threadIdx.x % 4 * OWN_KEYS;
    const auto score = [&](int row, int i) -> f32& { return scores[i / 2 * 4 + 2 * row + i % 2]; };
$if has_mask
    constexpr int LANES = ${ports[-2].lanes};
    const Index step = ${"1" if ports[-2].access == "pack" else "p.mask_step"};
    const auto apply = [&](bool is_whole) {
      #pragma unroll
      for (int piece = 0; piece < 2 * OWN_KEYS / LANES; ++piece) {
        const int row = piece % 2, first = piece / 2 * LANES;
        const auto raw = p.load_lanes_mask(work.at.mask + rows[row].mask + (own + first) * step,
                                           is_whole ? LANES : work.end - own - first);
        #pragma unroll
        for (int i = 0; i < LANES; ++i) {
          f32& each = score(row, first + i);
          each = ${"raw[i] ? each : HIDDEN" if scales_late else "work.masked(each, bias_of(raw[i]))"};
        }
      }
    };
    if (key + KEYS <= work.end) apply(true);
    else apply(false);
$elif not scales_late
    #pragma unroll
    for (f32& each : scores) each *= number_of(p.scale);
$end
    if (__any_sync(WARP, key + KEYS > work.limit(rows[0]))) {
      #pragma unroll
      for (int i = 0; i < 2 * OWN_KEYS; ++i)
        if (i / 2 >= work.limit(rows[i % 2]) - own) score(i % 2, i / 2) = HIDDEN;
    }
  }

  // Turns products into weights. The four lanes of a row share its top, and each keeps a total.
  __device__ void weigh(f32 (&scores)[KEYS / 2], f32 (&fading)[2], Index key) {
    mask(scores, key);
    const f32 rate = 1.442695041f * (SCALES_LATE ? number_of(work.p.scale) : 1);
    const auto weight = [&](f32 score, f32 highest) {
      f32 result;
      asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"((score - highest) * rate));
      return result;
    };
    #pragma unroll
    for (int row = 0; row < 2; ++row) {
      f32 highest = top[row];
      #pragma unroll
      for (int i = 2 * row; i < KEYS / 2; i += 4) highest = fmaxf(highest, fmaxf(scores[i], scores[i + 1]));
      highest = fmaxf(highest, __shfl_xor_sync(WARP, highest, 1));
      highest = fmaxf(highest, __shfl_xor_sync(WARP, highest, 2));
      fading[row] = weight(top[row], highest);
      top[row] = highest;
      total[row] *= fading[row];
    }
    #pragma unroll
    for (int i = 0; i < KEYS / 2; ++i) total[i / 2 % 2] += scores[i] = weight(scores[i], top[i / 2 % 2]);
  }
};

KERNEL(__launch_bounds__(THREADS, ${resident})) {
  extern __shared__ u8 shared[];
  const u32 queries = (shared_address(shared) + 1023) & ~1023u;  // the swizzle repeats at 1,024
  const u32 keys = queries + DEPTH / 64 * QUERY_PANEL, values = keys + 2 * KEY_BYTES;
  // The shuffle tells the compiler that this is uniform, which keeps descriptors out of registers.
  const u32 own_queries = queries + __shfl_sync(WARP, threadIdx.x / 128, 0) * 64 * PANEL_ROW_BYTES;
  allow_next_kernel();
  Work work(p);
  const int own_row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
  Softmax softmax{work, {work.line(own_row), work.line(own_row + 8)}};
  f32 sums[COLUMNS / 2] = {};

  const auto fetch = [&](Index key, u32 stage) {
    if (key < work.end) {
      copy_tile<DEPTH>(keys + stage * KEY_BYTES, p.key + work.at.key, p.key_row, key, work.end, p.depth);
      copy_tile<COLUMNS>(values + stage * VALUE_BYTES, p.value + work.at.value, p.value_row, key, work.end, p.width);
    }
    commit_copies();
  };

  if (ROWS == 64) warm_first_tile(p, work);
  await_previous_kernel();
  #pragma unroll
  for (int pass = 0; pass < ROWS / PASS; ++pass) {
    const int row = pass * PASS + threadIdx.x / 8;
    copy_row<DEPTH>(queries, QUERY_PANEL, pass, p.query + work.at.query + work.line(row).query,
                    work.row + row < p.rows ? p.depth : 0);
  }
  if (HAS_MASK && p.skimmed_rows) skim_mask(p, work);
  fetch(work.begin, 0);

  u32 stage = 0;
  #pragma unroll 1
  for (Index key = work.begin; key < work.end; key += KEYS, stage ^= 1) {
    f32 scores[KEYS / 2], fading[2];
    await_copies<0>();
    share_copies();
    begin_products();
    #pragma unroll
    for (int panel = 0; panel < DEPTH / 64; ++panel)
      multiply_panels(scores, own_queries + panel * QUERY_PANEL, keys + stage * KEY_BYTES + panel * KEY_PANEL, panel > 0);
    commit_products();
    fetch(key + KEYS, stage ^ 1);
    await_products(scores);

    softmax.weigh(scores, fading, key);
    #pragma unroll
    for (int i = 0; i < COLUMNS / 2; ++i) sums[i] *= fading[i / 2 % 2];
    u32 weights[KEYS / 4];
    #pragma unroll
    for (int i = 0; i < KEYS / 4; ++i) {
      weights[i] = pair_of(scores[2 * i], scores[2 * i + 1]);
      asm volatile("" : "+r"(weights[i]));  // like `pin`
    }

    pin(sums);
    begin_products();
    #pragma unroll
    for (int k = 0; k < KEYS / 16; ++k)
      multiply_fragment(sums, weights + 4 * k, values + stage * VALUE_BYTES + k * 16 * PANEL_ROW_BYTES, KEY_PANEL);
    commit_products();
    await_products(sums);
  }
  await_copies<0>();  // the queries', if no tile was seen

  #pragma unroll
  for (int row = 0; row < 2; ++row) {
    f32 total = softmax.total[row];
    total += __shfl_xor_sync(WARP, total, 1);
    total += __shfl_xor_sync(WARP, total, 2);
    if (work.row + own_row + 8 * row >= p.rows) continue;
    const f32 top = softmax.top[row] * (SCALES_LATE ? number_of(p.scale) : 1), factor = normalizer(total);
    const Index result_row = work.result_row(work.line(own_row + 8 * row));
    store_row(p, result_row, threadIdx.x % 4 * 2, sums + 2 * row, factor, top, total);
    #pragma unroll
    for (int i = 1; i < COLUMNS / 8; ++i) {
      const f32* pair = sums + 4 * i + 2 * row;
      const int column = 8 * i + threadIdx.x % 4 * 2;
$if fills_panels and normalizes
      *reinterpret_cast<u32*>(p.out + result_row * COLUMNS + column) = pair_of(pair[0] * factor, pair[1] * factor);
$elif fills_panels
      *reinterpret_cast<float2*>(p.out + result_row * COLUMNS + column) = {pair[0], pair[1]};
$else
      store_row(p, result_row, column, pair, factor, top, total);
$end
    }
  }
}
