// Positions are stored as int32, or as int64 for a longer axis. A negative one names nothing.

__device__ inline Index as_position(u32 raw) { return (i32)raw; }
__device__ inline Index as_position(u32x2 raw) { return bit_cast<i64>(raw); }
