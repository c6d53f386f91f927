// Weights as float32: each is its code's value times its scale, rounded once.
//
// The includer defines, for its instruction set:
//   Vector, LANES          a vector of floats; PARTS of them make a STEP
//   Decoder, make_decoder  the tables that `decode` needs
//   decode                 the values of STEP codes, in order, divided by `decoding_gain`
#pragma once

#include "convert.h"

typedef float UnalignedVector __attribute__((vector_size(sizeof(Vector)), aligned(4), may_alias));

enum { PREFETCH_BYTES = 3072 };

INLINE Vector load(const float *from) { return *(const UnalignedVector *)from; }

INLINE const uint8_t *codes_at(Format format, const Weight *w, ptrdiff_t position) {
    return w->codes + (is_4_bit(format) ? position >> 1 : position);
}

// Where a row begins among the weights that the scales cover.
INLINE ptrdiff_t scale_origin(const Weight *w, ptrdiff_t row) {
    return row / w->block_rows * w->scale_stride;
}

INLINE float nested_scale(const Weight *w, uint8_t code, float group_scale) {
    return w->nested_table[code] * group_scale + w->nested_offset;
}

INLINE float scale_at(const Weight *w, ptrdiff_t index) {
    if (w->scale_format == FLOAT32) return ((const float *)w->scales)[index];
    uint8_t code = ((const uint8_t *)w->scales)[index];
    if (w->scale_format == E8M0) return widened(E8M0, code);
    return nested_scale(w, code, w->nested_scales[index >> w->nested_shift]);
}

INLINE float value_at(Format format, const Weight *w, ptrdiff_t position) {
    uint8_t byte = *codes_at(format, w, position);
    if (!is_4_bit(format)) return widened(format, byte);
    return w->table[(position & 1) == (format == MXFP4) ? byte >> 4 : byte & 15];
}

INLINE void dequantize_span(
    Format format, const Weight *w, const Decoder *decoder, ptrdiff_t row, ptrdiff_t column,
    ptrdiff_t count, float *restrict out
) {
    const ptrdiff_t covered = scale_origin(w, row) + column;
    ptrdiff_t position = row * w->stride + column, block = covered / w->block;
    for (ptrdiff_t run = w->block - covered % w->block; count; run = w->block) {
        const float scale = scale_at(w, block++);
        run = MIN(run, count);
        count -= run;
        if (is_4_bit(format) && position & 1) {  // the second half of a byte
            *out++ = value_at(format, w, position++) * scale;
            run--;
        }
        for (; run >= STEP; run -= STEP, position += STEP, out += STEP) {
            Vector values[PARTS];
            __builtin_prefetch(codes_at(format, w, position) + PREFETCH_BYTES);
            decode(format, decoder, codes_at(format, w, position), values);
            for (int p = 0; p < PARTS; p++)
                ((UnalignedVector *)out)[p] = values[p] * decoding_gain(format) * scale;
        }
        while (run--) *out++ = value_at(format, w, position++) * scale;
    }
}

// Runs the statement with a weight's format as the constant FORMAT.
#define WITH_WEIGHT_FORMAT(format, ...)                              \
    switch (format) {                                                \
    case NF4: { const Format FORMAT = NF4; __VA_ARGS__; } break;     \
    case MXFP4: { const Format FORMAT = MXFP4; __VA_ARGS__; } break; \
    case E4M3: { const Format FORMAT = E4M3; __VA_ARGS__; } break;   \
    default: { const Format FORMAT = E5M2; __VA_ARGS__; }            \
    }

KERNEL void dequantize_row(
    const Weight *w, const Decoder *decoder, ptrdiff_t row, ptrdiff_t column, ptrdiff_t count,
    float *restrict out
) {
    WITH_WEIGHT_FORMAT(w->format, dequantize_span(FORMAT, w, decoder, row, column, count, out))
}

KERNEL void dequantize(const void *job, ptrdiff_t task) {
    const Dequantization *d = job;
    const Weight *w = &d->weight;
    const ptrdiff_t start = task * d->task_rows, end = MIN(start + d->task_rows, d->out.rows);
    Decoder decoder;
    make_decoder(w, &decoder);
    for (ptrdiff_t row = start; row < end; row++) {
        for (ptrdiff_t column = 0; column < w->columns; column += CONVERTED_AT_ONCE) {
            const ptrdiff_t count = MIN(CONVERTED_AT_ONCE, w->columns - column);
            const bool narrows = d->out.format != FLOAT32;
            _Alignas(64) float values[CONVERTED_AT_ONCE];
            void *out = element(&d->out, row, column);
            dequantize_row(w, &decoder, d->first_row + row, column, count, narrows ? values : out);
            if (narrows) store_floats(d->out.format, values, out, count, false);
        }
    }
}
