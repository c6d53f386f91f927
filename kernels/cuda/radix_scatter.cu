// One pass of a stable radix sort, by one byte of the keys, in a single sweep (Adinets and Merrill,
// "Onesweep"). A block orders a tile of one line in shared memory, where each warp ranks RUN rows of
// 32 neighbours, and then stores each digit's elements side by side.
//
// A tile learns where they go from the tiles before it. `status[tile][digit]` is 0 until it holds
// `count << 2 | OWN`, and then `end << 2 | FINAL`. Tiles are handed out by a ticket, which follows
// the statuses, so a block waits only for blocks that have started.
$include interface.cuh
$include counting.cuh

constexpr int RUN = ${run}, WARPS = THREADS / 32, TILE = THREADS * RUN;
constexpr int LOOK = 4;  // earlier tiles to ask at once
constexpr u32 OWN = 1, FINAL = 2;
using Raw = ${name_of(ports[0].type)};

struct Shared {
  Params::Stored_x elements[TILE];
$if indexed
  u32 positions[TILE];
$end
  u32 ranks[WARPS][256];  // first a warp's counts, and then the rank of its next such digit
  u32 shifts[256];        // from a rank in the tile to a place in the line
  u32 ticket;
};

__device__ inline u32 all_of(u32 a, u32 b, u32 c) {
  asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

// The lanes that hold this digit. The instruction `match` is slower.
__device__ inline u32 peers_of(u32 digit) {
  u32 alike[8];
  #pragma unroll
  for (int bit = 0; bit < 8; ++bit)
    asm volatile(
        "{ .reg .pred set; and.b32 %0, %1, %2; setp.ne.u32 set, %0, 0;"
        "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set not.b32 %0, %0; }"
        : "=&r"(alike[bit]) : "r"(digit), "r"(1 << bit));
  return all_of(all_of(alike[0], alike[1], alike[2]), all_of(alike[3], alike[4], alike[5]),
                alike[6] & alike[7]);
}

// Keeps the compiler from adding a line's start to each 32-bit offset, in 64 bits.
template <class T>
__device__ inline T* settled(T* pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}

__device__ inline void publish(u32* status, u32 value) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(status), "r"(value) : "memory");
}

__device__ inline u32 observe(const u32* status) {
  u32 value;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(status) : "memory");
  return value;
}

// Where the earlier tiles' elements with this digit end. A line's first tile is only ever FINAL.
__device__ inline u32 look_back(const u32* status, int tile) {
  u32 end = 0;
  for (int back = 1;; back += LOOK) {
    u32 seen[LOOK];
    #pragma unroll
    for (int i = 0; i < LOOK; ++i) seen[i] = observe(status - 256 * min(back + i, tile));
    #pragma unroll
    for (int i = 0; i < LOOK; ++i) {
      while (!seen[i]) seen[i] = observe(status - 256 * min(back + i, tile));
      end += seen[i] >> 2;
      if (seen[i] & FINAL) return end;
    }
  }
}

// A partial tile is a line's last. Its padding has the highest digit, and so ranks last.
template <bool FULL>
__device__ inline void sort_tile(const Params& p, Shared& shared, u32 line, u32 tile, int count) {
  const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
  const int own = warp * 32 * RUN + lane;
  const i64 start = (i64)line * p.length, first = start + tile * TILE + own;
  u32 shift = p.shift;
  const i64 counts = ((i64)line * sizeof(Params::Stored_x) + shift / 8) * 256;
  const u32 in_line = thread < 256 ? p.counts[counts + thread] : 0;
  Raw raw[RUN];
  #pragma unroll
  for (int i = 0; i < RUN; ++i) raw[i] = FULL || own + 32 * i < count ? p.x[first + 32 * i] : Raw{};
$if indexed
  u32 positions[RUN];
  #pragma unroll
  for (int i = 0; i < RUN; ++i) {
    positions[i] = tile * TILE + own + 32 * i;
    if (shift && (FULL || own + 32 * i < count)) positions[i] = p.positions[first + 32 * i];
  }
$end
  const auto digit_at = [&](int i) {
    return FULL || own + 32 * i < count ? digit_of(raw[i], shift) : 255;
  };
  #pragma unroll
  for (int i = 0; i < RUN; ++i) atomicAdd(&shared.ranks[warp][digit_at(i)], 1);
  if (__syncthreads_or(in_line == p.length)) {  // one digit, as in small integers' high bytes
    #pragma unroll
    for (int i = 0; i < RUN; ++i) {
      if (!FULL && own + 32 * i >= count) break;
$if indexed
      p.order[first + 32 * i] = {positions[i]};
      if (p.keeps_values)
$end
      p.out[first + 32 * i] = raw[i];
    }
    return;
  }

  u32* const status = p.status + (i64)shared.ticket * 256 + thread;
  u32 total = 0, place = 0;
  if (thread < 256) {
    #pragma unroll
    for (int each = 0; each < WARPS; ++each) total += shared.ranks[each][thread];
    if (tile) publish(status, total << 2 | OWN);
  }
  if (!tile) {
    place = sum_before(in_line);
    if (thread < 256) publish(status, (place + total) << 2 | FINAL);
    __syncthreads();
  }
  const u32 lowest_rank = sum_before(total);
  if (thread < 256) {
    u32 rank = lowest_rank;
    #pragma unroll
    for (int each = 0; each < WARPS; ++each) {
      const u32 counted = shared.ranks[each][thread];
      shared.ranks[each][thread] = rank;
      rank += counted;
    }
  }
  __syncthreads();

  // Hides that the digits are those just counted: keeping them would spill registers.
  shift = __shfl_sync(ALL_LANES, shift, 0);
  #pragma unroll
  for (int i = 0; i < RUN; ++i) {
    const u32 digit = digit_at(i), peers = peers_of(digit);
    const int leader = 31 - __clz(peers), up_to_own = __popc(peers << (31 - lane));
    u32 rank = 0;
    if (lane == leader) rank = atomicAdd(&shared.ranks[warp][digit], up_to_own);
    rank = __shfl_sync(ALL_LANES, rank, leader) + up_to_own - 1;
    shared.elements[rank] = raw[i];
$if indexed
    shared.positions[rank] = positions[i];
$end
  }
  if (thread < 256) {
    if (tile) {
      place = look_back(status, tile);
      publish(status, (place + total) << 2 | FINAL);
    }
    shared.shifts[thread] = place - lowest_rank;
  }
  __syncthreads();

  auto* const out = settled(p.out + start);
$if indexed
  auto* const order = settled(p.order + start);
$end
  #pragma unroll
  for (int i = 0; i < RUN; ++i) {
    const u32 rank = i * THREADS + thread;
    if (!FULL && rank >= count) break;
    const Raw element = shared.elements[rank];
    const u32 at = shared.shifts[digit_of(element, shift)] + rank;
$if indexed
    order[at] = {shared.positions[rank]};
    if (p.keeps_values)
$end
    out[at] = element;
  }
}

KERNEL(__launch_bounds__(THREADS, ${blocks})) {
  extern __shared__ __align__(16) u8 memory[];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  if (threadIdx.x == 0) shared.ticket = atomicAdd(p.status + (i64)gridDim.x * 256, 1);
  #pragma unroll
  for (int i = 0; i < 8; ++i) shared.ranks[threadIdx.x / 32][32 * i + threadIdx.x % 32] = 0;
  __syncthreads();
  const u32 line = shared.ticket / (u32)p.tiles, tile = shared.ticket % (u32)p.tiles;
  const int count = min((Index)TILE, p.length - (Index)tile * TILE);
  if (count == TILE) sort_tile<true>(p, shared, line, tile, count);
  else sort_tile<false>(p, shared, line, tile, count);
}
