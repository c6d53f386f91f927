// Products of 16-bit floats on the tensor cores, by warpgroups: four warps that have 16 rows each.
// They are wgmma on Hopper, and mma.sync on every other card. The slots are `format` and `widths`.
//
// Operands lie in shared memory as panels: rows of 64 elements in the 128-byte swizzle, from a
// multiple of 1,024 bytes. Of each 8 columns of a result, lane 4g + t holds columns 2t and 2t + 1 of
// rows g and g + 8. A result may be read only after `await_products`.
$include ampere.cuh
$include hopper.cuh
$include halves.cuh

constexpr int PANEL_ROW_BYTES = 128;

// The address of the 8 elements from 8 * `chunk` on.
__device__ inline u32 chunk_at(u32 panel, int row, int chunk) {
  return panel + row * PANEL_ROW_BYTES + (chunk ^ row % 8) * 16;
}

__device__ inline u32 pair_of(f32 low, f32 high) {
  u32 pair;
  asm("cvt.rn.${format}x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

$if generation == 90
// Makes the finished copies of all the block's threads visible to its products.
__device__ inline void share_copies() { fence_for_tma(), __syncthreads(); }
__device__ inline void begin_products() { wgmma_begin(); }
__device__ inline void commit_products() { wgmma_commit(); }
template <int COUNT> __device__ inline void await_products(f32 (&sum)[COUNT]) { wgmma_await<0>(), pin(sum); }

  $for n, count in [(n, n // 2) for n in widths]
    $for instruction, registers in [("wgmma.mma_async.sync.aligned.m64n%dk16.f32.%s.%s {%s}" % (n, format, format, ", ".join("%%%d" % i for i in range(count))), ", ".join('"+f"(sum[%d])' % i for i in range(count)))]
// The warpgroup's 64 rows of `left`, times the transpose of ${n} rows of `right`.
__device__ inline void multiply_panels(f32 (&sum)[${count}], u32 left, u32 right, bool accumulates) {
  #pragma unroll
  for (int k = 0; k < 4; ++k)
    asm volatile("{ .reg .pred keep; setp.ne.b32 keep, %${count + 2}, 0;\n"
                 "${instruction}, %${count}, %${count + 1}, keep, 1, 1, 0, 0; }"
                 : ${registers}
                 : "l"(matrix_descriptor(left) + 2 * k), "l"(matrix_descriptor(right) + 2 * k),
                   "r"((int)(accumulates || k > 0)));
}

// Adds 16 columns in registers, times 16 rows of panels that lie `pitch` bytes apart.
__device__ inline void multiply_fragment(f32 (&sum)[${count}], const u32* left, u32 right, u32 pitch) {
  const u64 descriptor = matrix_descriptor(right) + ((u64)(pitch / 16 - 1) << 16);
  asm volatile("${instruction}, {${", ".join("%%%d" % (count + i) for i in range(4))}}, %${count + 4}, 1, 1, 1, 1;"
               : ${registers}
               : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "l"(descriptor));
}
    $end
  $end
$else
__device__ inline void share_copies() { __syncthreads(); }
__device__ inline void begin_products() {}
__device__ inline void commit_products() {}
template <int COUNT> __device__ inline void await_products(f32 (&)[COUNT]) {}

// Sixteen columns of the result, from two pairs of words of the right operand.
__device__ inline void multiply_words(f32* sum, const u32* left, const u32 (&right)[4]) {
  #pragma unroll
  for (int i = 0; i < 2; ++i)
    mma_${format}(reinterpret_cast<f32 (&)[4]>(sum[4 * i]), {left[0], left[2]}, {left[1], left[3]},
                  {right[2 * i], right[2 * i + 1]});
}

template <int COUNT>
__device__ inline void multiply_panels(f32 (&sum)[COUNT], u32 left, u32 right, bool accumulates) {
  const int lane = threadIdx.x % 32;
  #pragma unroll
  for (int i = 0; i < COUNT; ++i) sum[i] = accumulates ? sum[i] : 0;
  #pragma unroll
  for (int k = 0; k < 4; ++k) {
    u32 rows[4], columns[4];
    load_fragments(rows, chunk_at(left, threadIdx.x / 32 % 4 * 16 + lane % 16, 2 * k + lane / 16));
    #pragma unroll
    for (int i = 0; i < COUNT / 8; ++i) {
      load_fragments(columns, chunk_at(right, lane / 16 * 8 + lane % 8, 2 * k + lane / 8 % 2) + i * 16 * PANEL_ROW_BYTES);
      multiply_words(sum + 8 * i, rows, columns);
    }
  }
}

template <int COUNT>
__device__ inline void multiply_fragment(f32 (&sum)[COUNT], const u32* left, u32 right, u32 pitch) {
  const int lane = threadIdx.x % 32;
  #pragma unroll
  for (int i = 0; i < COUNT / 8; ++i) {
    u32 columns[4];
    load_transposed_fragments(columns, chunk_at(right, lane % 16, i % 4 * 2 + lane / 16) + i / 4 * pitch);
    multiply_words(sum + 8 * i, left, columns);
  }
}
$end
