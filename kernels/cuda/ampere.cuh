// What every card from sm_80 on has for tiled products: asynchronous copies to shared memory, and
// loads of mma fragments from it. Shared memory is named by 32-bit addresses.

// Copies `count` bytes, at most 16, and fills the rest of the 16 with zeros.
__device__ inline void copy_async(u32 target, const void* source, int count) {
  asm volatile("cp.async.cg.shared.global.L2::256B [%0], [%1], 16, %2;"
               :: "r"(target), "l"(source), "r"(count));
}

__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;"); }

// Waits for all but this thread's last PENDING groups of copies.
template <int PENDING>
__device__ inline void await_copies() {
  asm volatile("cp.async.wait_group %0;" :: "n"(PENDING) : "memory");
}

// Each 8 lanes name the 16-byte rows of one matrix. Lane 4g + t gets word t of row g of all four.
__device__ inline void load_fragments(u32* words, u32 address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(address));
}

// The same, but lane 4g + t gets 16-bit value g of rows 2t and 2t + 1.
__device__ inline void load_transposed_fragments(u32* words, u32 address) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "r"(address));
}
