// The kernels for AVX2, where byte shuffles look up 4-bit codes, one byte of the floats at a time.
#if defined(__x86_64__)
#include <immintrin.h>

#include "jobs.h"

#define KERNEL static __attribute__((target("avx2,bmi2,fma,f16c")))
#define INLINE KERNEL inline __attribute__((always_inline))

typedef __m256 Vector;
typedef struct { __m256i planes[4]; } Decoder;  // plane b holds byte b of each value

enum { LANES = 8, PARTS = STEP / LANES, PANEL_ROWS = 3, STREAMS = 1, DIRECT_ROWS = 4 };

INLINE Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }

INLINE float sum_lanes(Vector v) {
    __m128 sum = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    sum += _mm_movehl_ps(sum, sum);
    return sum[0] + sum[1];
}

INLINE void make_decoder(const Weight *w, Decoder *d) {
    for (int b = 0; b < 4; b++) {
        uint8_t plane[32];
        for (int i = 0; i < 32; i++) plane[i] = ((const uint8_t *)w->table)[i % 16 * 4 + b];
        d->planes[b] = _mm256_loadu_si256((const __m256i *)plane);
    }
}

INLINE float decoding_gain(Format format) { return format == E4M3 ? 256 : 1; }

INLINE __m256i in_both_halves(const uint8_t *codes) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)codes));
}

// Vector p gets the values of bytes 4p to 4p + 3 of each half of `indices`.
INLINE void look_up(Format format, const Decoder *d, __m256i indices, Vector *out) {
    __m256i bytes[4], low[2] = {{0}}, high[2];
    for (int b = 0; b < 4; b++) bytes[b] = _mm256_shuffle_epi8(d->planes[b], indices);
    if (format == NF4) {  // the low halves of MXFP4's values are zero
        low[0] = _mm256_unpacklo_epi8(bytes[0], bytes[1]);
        low[1] = _mm256_unpackhi_epi8(bytes[0], bytes[1]);
    }
    high[0] = _mm256_unpacklo_epi8(bytes[2], bytes[3]);
    high[1] = _mm256_unpackhi_epi8(bytes[2], bytes[3]);
    for (int i = 0; i < 2; i++) {
        out[2 * i] = (Vector)_mm256_unpacklo_epi16(low[i], high[i]);
        out[2 * i + 1] = (Vector)_mm256_unpackhi_epi16(low[i], high[i]);
    }
}

INLINE void decode_4_bit(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    // A byte to each word, in the order that `look_up` undoes; then a code to each byte.
    const __m256i order = _mm256_setr_epi8(
        0, -1, 1, -1, 4, -1, 5, -1, 8, -1, 9, -1, 12, -1, 13, -1,
        2, -1, 3, -1, 6, -1, 7, -1, 10, -1, 11, -1, 14, -1, 15, -1);
    __m256i words = _mm256_shuffle_epi8(in_both_halves(codes), order);
    __m256i indices = format == NF4
        ? _mm256_srli_epi16(_mm256_mullo_epi16(words, _mm256_set1_epi16(0x1001)), 4)
        : _mm256_and_si256(words | _mm256_slli_epi16(words, 4), _mm256_set1_epi8(15));
    look_up(format, d, indices, out);
}

// E5M2 is the top of a float16. E4M3, one bit lower, is a float16 worth 1/256 as much, once bit 14
// is cleared of the extended sign and set for NaN: the one code that carries into it when raised.
INLINE void decode_fp8(Format format, const uint8_t *codes, Vector *out) {
    for (int i = 0; i < 2; i++) {
        __m256i halves = _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)codes + i));
        halves = _mm256_slli_epi16(halves, format == E4M3 ? 7 : 8);
        if (format == E4M3)
            halves ^= _mm256_add_epi16(halves, _mm256_set1_epi16(0x80)) & _mm256_set1_epi16(0x4000);
        out[2 * i] = _mm256_cvtph_ps(_mm256_castsi256_si128(halves));
        out[2 * i + 1] = _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1));
    }
}

INLINE void decode(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    if (is_4_bit(format)) decode_4_bit(format, d, codes, out);
    else decode_fp8(format, codes, out);
}

// In each vector, the even codes and then the odd ones.
INLINE void decode_shuffled(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    const int even = format == NF4 ? 4 : 0, odd = 4 - even;
    const __m256i shifts = _mm256_setr_epi64x(even, even, odd, odd);
    __m256i indices = _mm256_srlv_epi64(in_both_halves(codes), shifts);
    look_up(format, d, _mm256_and_si256(indices, _mm256_set1_epi8(15)), out);
}

INLINE int shuffled_place(int i) { return i / LANES * LANES + i % 2 * 4 + i % LANES / 2; }

#include "multiply.h"
#include "multiply_columns.h"

const Level avx2 = LEVEL("avx2");
#endif
