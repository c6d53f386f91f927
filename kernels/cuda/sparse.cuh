// What the sparse products share. Every index that is read from memory is clamped before its use.
using State = ${name_of(state)};

template <class Raw>
__device__ inline Index index_of(Raw raw, Index most) {
  return min((Position)bit_cast<${"u64" if long_indices else "u32"}>(raw), (Position)most);
}

__device__ inline auto rounded(State sum) { return finish(sum, {}); }
