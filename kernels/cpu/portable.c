// The kernels for any processor: vectors of four floats, and a table of what each byte holds.
#include "jobs.h"

#define KERNEL static
#define INLINE KERNEL inline __attribute__((always_inline))

#include "floats.h"

typedef float Vector __attribute__((vector_size(16)));
typedef uint64_t TwoPairs __attribute__((vector_size(16)));
typedef union {
    uint64_t pairs[256];  // of 4-bit values
    float singles[256];   // FP8
} Decoder;

enum { LANES = 4, PARTS = STEP / LANES, PANEL_ROWS = 3, STREAMS = 1, DIRECT_ROWS = 2 };

INLINE Vector multiply_add(Vector a, Vector b, Vector c) {
#if defined(__FP_FAST_FMAF) || defined(__ARM_FEATURE_FMA)
    UNROLLED for (int i = 0; i < LANES; i++) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
    return c;
#else
    return a * b + c;
#endif
}

INLINE float sum_lanes(Vector v) { return (v[0] + v[2]) + (v[1] + v[3]); }

KERNEL void make_decoder(const Weight *w, Decoder *d) {
    if (w->format == E4M3) for (int i = 0; i < 256; i++) d->singles[i] = widened(E4M3, i);
    else if (w->format == E5M2) for (int i = 0; i < 256; i++) d->singles[i] = widened(E5M2, i);
    else for (int i = 0; i < 256; i++) {
        float low = w->table[i & 15], high = w->table[i >> 4];
        float pair[2] = {w->format == NF4 ? high : low, w->format == NF4 ? low : high};
        memcpy(&d->pairs[i], pair, sizeof pair);
    }
}

INLINE float decoding_gain(Format format) { return (void)format, 1; }

INLINE void decode(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    UNROLLED for (int p = 0; p < PARTS; p++) {
        if (is_4_bit(format)) {
            out[p] = (Vector)(TwoPairs){d->pairs[codes[2 * p]], d->pairs[codes[2 * p + 1]]};
        } else {
            const uint8_t *four = codes + 4 * p;
            const float *value = d->singles;
            out[p] = (Vector){value[four[0]], value[four[1]], value[four[2]], value[four[3]]};
        }
    }
}

INLINE void decode_shuffled(Format format, const Decoder *d, const uint8_t *codes, Vector *out) {
    decode(format, d, codes, out);
}

INLINE int shuffled_place(int i) { return i; }

#include "multiply.h"
#include "multiply_columns.h"

const Level portable = LEVEL("portable");
