// The table of the last entry that names each position. A cell holds that entry plus 1, or 0.
// Either each position has its own cell, or the table is `hashed`, at most half full, and probed
// linearly.

__device__ inline Position* cells(const Params& p) { return bit_cast<Position*>(p.winners); }

$if hashed
__device__ inline Position first_cell(const Params& p, Index position) {
  u64 mixed = (u64)position * 0x9e3779b97f4a7c15ull;
  mixed = (mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15ull;
  return (Position)(mixed ^ (mixed >> 32)) & (Position)p.last_cell;
}

__device__ inline void claim(const Params& p, Index position, Position ticket) {
  for (Position cell = first_cell(p, position);; cell = (cell + 1) & (Position)p.last_cell) {
    const Position holder = atomicCAS(cells(p) + cell, (Position)0, ticket);
    if (holder == 0) return;
    if (as_position(p.load_positions(holder - 1)) == position) {
      atomicMax(cells(p) + cell, ticket);
      return;
    }
  }
}

__device__ inline Position winner(const Params& p, Index position) {
  for (Position cell = first_cell(p, position);; cell = (cell + 1) & (Position)p.last_cell) {
    const Position holder = cells(p)[cell];
    if (holder == 0 || as_position(p.load_positions(holder - 1)) == position) return holder;
  }
}
$else
__device__ inline void claim(const Params& p, Index position, Position ticket) {
  atomicMax(cells(p) + position, ticket);
}

__device__ inline Position winner(const Params& p, Index position) { return cells(p)[position]; }
$end
