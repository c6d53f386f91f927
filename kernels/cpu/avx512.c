// The kernels for AVX-512, where one permutation looks up sixteen 4-bit codes.
#if defined(__x86_64__)
#include <immintrin.h>

#include "jobs.h"

#define KERNEL static __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,bmi2,fma,f16c")))
#define INLINE KERNEL inline __attribute__((always_inline))

typedef __m512 Vector;
typedef struct { Vector table; } Decoder;

enum { LANES = 16, PARTS = STEP / LANES, PANEL_ROWS = 6, STREAMS = 2, DIRECT_ROWS = 4 };

INLINE Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }

INLINE float sum_lanes(Vector v) { return _mm512_reduce_add_ps(v); }

INLINE void make_decoder(const Weight *w, Decoder *d) { d->table = _mm512_loadu_ps(w->table); }

INLINE float decoding_gain(Format format) { return format == E4M3 ? 256 : 1; }

INLINE void decode(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    if (is_4_bit(format)) {
        // Eight lanes take a word of eight codes, and each shifts its own code to the bottom.
        const __m512i shifts = _mm512_broadcast_i32x8(
            format == NF4 ? _mm256_setr_epi32(4, 0, 12, 8, 20, 16, 28, 24)
                          : _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
        for (int p = 0; p < PARTS; p++) {
            __m512i words = _mm512_mask_broadcastd_epi32(
                _mm512_broadcastd_epi32(_mm_loadu_si32(codes + 8 * p)), 0xFF00,
                _mm_loadu_si32(codes + 8 * p + 4));
            out[p] = _mm512_permutexvar_ps(_mm512_srlv_epi32(words, shifts), d->table);
        }
        return;
    }
    // FP8 goes by way of float16, as avx2.c explains.
    __m512i halves = _mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)codes));
    halves = _mm512_slli_epi16(halves, format == E4M3 ? 7 : 8);
    if (format == E4M3)
        halves ^= _mm512_add_epi16(halves, _mm512_set1_epi16(0x80)) & _mm512_set1_epi16(0x4000);
    out[0] = _mm512_cvtph_ps(_mm512_castsi512_si256(halves));
    out[1] = _mm512_cvtph_ps(_mm512_extracti64x4_epi64(halves, 1));
}

// The even codes of a STEP, and then the odd ones.
INLINE void decode_shuffled(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    __m512i bytes = _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)codes));
    out[format == NF4] = _mm512_permutexvar_ps(bytes, d->table);
    out[format != NF4] = _mm512_permutexvar_ps(_mm512_srli_epi32(bytes, 4), d->table);
}

INLINE int shuffled_place(int i) { return i % 2 * LANES + i / 2; }

#include "multiply.h"
#include "multiply_columns.h"

const Level avx512 = LEVEL("avx512");
#endif
