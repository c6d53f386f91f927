// What the products on wgmma share: the instruction, the stores of a swapped product, and the roles
// of a block's warps. The first WARPGROUPS multiply, and the warps after them fetch.
$include hopper.cuh
$include ring.cuh

constexpr int WARPGROUPS = ${(rows + 63) // 64}, CLUSTER = ${cluster};
constexpr int ROWS = 64 * WARPGROUPS, COLUMNS = ${columns};
constexpr int USED_ROWS = ${rows};  // fewer than ROWS where that spreads the reading evenly
constexpr int SLICE = ${slice};  // the columns of one instruction

// The blocks of a cluster take tiles one above the other.
__device__ inline int first_row(const Work& work) {
  return (work.row_tile * CLUSTER + blockIdx.x % CLUSTER) * USED_ROWS;
}

// The first of the columns that this block fetches for its cluster.
__device__ inline int first_shared_column(const Work& work) {
  return work.column_tile * COLUMNS + blockIdx.x % CLUSTER * (COLUMNS / CLUSTER);
}

// Lane 4g + t of a warp holds, of each 8 columns, columns 2t and 2t + 1 of rows g and g + 8.
using Sums = f32[SLICE / 2];

// 64 rows by SLICE columns over 32 bytes of k. In registers, lane 4g + t has bytes 4t to 4t + 3 of
// rows g and g + 8 of `lhs`, and then the same of the next 16 bytes.
$for count, is_half in [(slice // 2, "16" in rhs_format)]
__device__ inline void wgmma(Sums& sums, ${"const u32 (&lhs)[4]" if in_registers else "u64 lhs"}, u64 rhs, bool accumulates) {
  asm volatile(
      "{ .reg .pred keep; setp.ne.b32 keep, %${count + 1}, 0;\n"
      "wgmma.mma_async.sync.aligned.m64n${slice}k${16 if is_half else 32}.f32.${lhs_format}.${rhs_format} "
      "{${", ".join("%%%d" % i for i in range(count))}}, "
  $if in_registers
      "{${", ".join("%%%d" % (count + 2 + i) for i in range(4))}}, %${count}, keep, 1, 1${", 0" * is_half}; }"
  $else
      "%${count + 2}, %${count}, keep, 1, 1${", %d, %d" % transposed * is_half}; }"
  $end
      : ${", ".join('"+f"(sums[%d])' % i for i in range(count))}
      : "l"(rhs), "r"((int)accumulates), ${", ".join('"r"(lhs[%d])' % i for i in range(4)) if in_registers else '"l"(lhs)'});
}
$end

// The results of a SWAPPED product are contiguous down a column, so a lane stores two rows at once.
// If PAIRED, it multiplied rows 2g and 2g + 1 in place of g and g + 8; otherwise it trades one with
// a neighbour. `row` is the tile's first.
template <bool PAIRED>
__device__ inline void store_swapped(const Epilogue& epilogue, Sums& sums, int row, int column) {
  const Params& p = epilogue.p;
  const int group = threadIdx.x % 32 / 4;
  const int down = threadIdx.x / 32 * 16 + (PAIRED ? 2 * group : group + group % 2 * 7);
  #pragma unroll
  for (int i = 0; i < SLICE / 4 * !PAIRED; ++i) {
    f32* const top = sums + i / 2 * 4 + i % 2;
    const f32 traded = __shfl_xor_sync(0xffffffff, group % 2 ? top[0] : top[2], 4);
    top[0] = group % 2 ? traded : top[0], top[2] = group % 2 ? top[2] : traded;
  }
  row += down, column += threadIdx.x % 4 * 2;
  if (down >= USED_ROWS || row >= p.rows) return;
  const int columns_left = p.columns - column;
  auto* at = p.out + epilogue.offset(row, column);
  #pragma unroll
  for (int i = 0; i < SLICE / 4; ++i) {
    const int across = i / 2 * 8 + i % 2;
    if (across >= columns_left) return;
    const f32* top = sums + i / 2 * 4 + i % 2;
    const auto pair = epilogue.pair(top[0], top[2], row, column + across);
$if even_n
    __stwb(reinterpret_cast<Epilogue::Pair*>(at), pair);
$else
    const auto both = bit_cast<Lanes<Params::Stored_out, 2>>(pair);
    __stwb(at, both[0]);
    if (row + 1 < p.rows) __stwb(at + 1, both[1]);
$end
    at += i % 2 ? 7 * p.n : p.n;
    asm volatile("" : "+l"(at));  // or every address is made ahead, and they spill
  }
}

// For a value that a warp's lanes share. The compiler then keeps it in a uniform register, where
// descriptors must be, and does not work it out again inside a loop.
__device__ inline u32 uniform(u32 value) { return __shfl_sync(0xffffffff, value, 0); }

// Call it once the rings are set up. `produce` runs in one lane of each warp that fetches.
template <class Produce, class Consume>
__device__ inline void take_roles(Produce produce, Consume consume) {
  if (CLUSTER > 1) cluster_sync();
  else __syncthreads();
  allow_next_kernel();
  if (threadIdx.x >= 128 * WARPGROUPS) {
    if (THREADS == 384) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x % 32 == 0) produce(threadIdx.x / 32 - 4 * WARPGROUPS);
    __syncwarp();
  } else {
    if (THREADS == 384) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume();
  }
  if (CLUSTER > 1) cluster_sync();  // a block must outlive its neighbours' arrivals at its barriers
}

#define WARPGROUP_KERNEL \
  KERNEL(__launch_bounds__(THREADS, ${resident}) ${"__cluster_dims__(CLUSTER)" * (cluster > 1)})
