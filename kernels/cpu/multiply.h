// x @ weight.T + bias, straight from the packed weight.
//
// A task takes TASK_ROWS rows of the weight and a slab of rows of x. For the fewest rows of x,
// weights are decoded in registers; otherwise, and for ragged shapes, into a panel that fits in L1.
// Each lane sums one span of a row in float32, and then the spans are summed, so the error is that
// of a float32 BLAS. The order of a sum depends on the shapes and the level, never on the threads.
//
// Besides what dequantize.h needs, the includer defines:
//   multiply_add, sum_lanes
//   decode_shuffled         `decode` for 4-bit codes, in whatever order is fastest
//   shuffled_place          where in that order each code of a STEP goes
//   PANEL_ROWS              so that PANEL_ROWS by X_TILE sums fit in registers
//   STREAMS, DIRECT_ROWS    likewise, the rows of the weight and of x when there is no panel
#pragma once

#include "dequantize.h"

enum {
    DIRECT_SPAN = 4096,
    PANEL_SPAN = 1024,
    PANEL_STRIDE = PANEL_SPAN + 16,  // so that rows do not share cache sets
    X_TILE = 4,
    PREFETCH_SCALES = 96,  // about as far ahead as the codes are fetched
};

typedef float Totals[SLAB_ROWS][TASK_ROWS];

INLINE Vector splat(float value) { return value - (Vector){0}; }

// Scales from `first` on, in `buffer` unless they are stored as floats.
KERNEL const float *scales_from(
    const Weight *w, ptrdiff_t first, int count, float *restrict buffer
) {
    if (w->scale_format == FLOAT32) return (const float *)w->scales + first;
    const uint8_t *codes = (const uint8_t *)w->scales + first;
    if (w->scale_format == E8M0) {
        for (int i = 0; i < count; i++) buffer[i] = widened(E8M0, codes[i]);
        return buffer;
    }
    for (ptrdiff_t i = 0, group = first >> w->nested_shift; i < count; group++) {
        const ptrdiff_t end = MIN(count, ((group + 1) << w->nested_shift) - first);
        for (; i < end; i++) buffer[i] = nested_scale(w, codes[i], w->nested_scales[group]);
    }
    return buffer;
}

// Without a panel, every STEP of every row must have one scale, which a shift finds.
INLINE bool is_direct(const Product *p) {
    const Weight *w = &p->weight;
    const bool has_whole_steps = w->block >= STEP && w->columns % STEP == 0;
    return p->x.rows <= DIRECT_ROWS && has_whole_steps && (w->block & (w->block - 1)) == 0;
}

KERNEL void arrange_inputs(const Product *p) {
    if (!is_direct(p) || !is_4_bit(p->weight.format)) return;
    for (int m = 0; m < p->x.rows; m++) {
        for (ptrdiff_t k = 0; k < p->x.columns; k += STEP) {
            float *x = element(&p->x, m, k), shuffled[STEP];
            UNROLLED for (int i = 0; i < STEP; i++) shuffled[shuffled_place(i)] = x[i];
            memcpy(x, shuffled, sizeof shuffled);
        }
    }
}

// Adds one span of the given rows of the weight, times `x_rows` rows of x, to `sums`. Each run of
// `steps` STEPs must lie under one scale.
INLINE void add_direct_span(
    Format format, int x_rows, int steps, const Product *p, const Decoder *decoder,
    const ptrdiff_t rows[STREAMS], ptrdiff_t column, float sums[STREAMS][DIRECT_ROWS]
) {
    const Weight *w = &p->weight;
    const int shift = __builtin_ctzll(w->block), step_bytes = is_4_bit(format) ? STEP / 2 : STEP;
    const ptrdiff_t count = MIN(DIRECT_SPAN, w->columns - column);
    float buffers[STREAMS][DIRECT_SPAN / STEP + 1];
    const float *scales[STREAMS], *x[DIRECT_ROWS];
    const uint8_t *codes[STREAMS];
    ptrdiff_t phase[STREAMS];
    Vector totals[STREAMS][DIRECT_ROWS] = {{{0}}};
    for (int s = 0; s < STREAMS; s++) {
        ptrdiff_t covered = scale_origin(w, rows[s]) + column;
        phase[s] = covered & (w->block - 1);
        int blocks = ((phase[s] + count - 1) >> shift) + 1;
        scales[s] = scales_from(w, covered >> shift, blocks, buffers[s]);
        codes[s] = codes_at(format, w, rows[s] * w->stride + column);
        __builtin_prefetch(scales[s] + PREFETCH_SCALES);
    }
    for (int m = 0; m < x_rows; m++) x[m] = element(&p->x, m, column);
    for (ptrdiff_t k = 0; k < count; k += steps * STEP) {
        UNROLLED for (int s = 0; s < STREAMS; s++) {
            Vector values[2 * PARTS], scale = splat(scales[s][(phase[s] + k) >> shift]);
            __builtin_prefetch(codes[s] + PREFETCH_BYTES);
            UNROLLED for (int i = 0; i < steps * PARTS; i += PARTS, codes[s] += step_bytes) {
                if (is_4_bit(format)) decode_shuffled(format, decoder, codes[s], values + i);
                else decode(format, decoder, codes[s], values + i);
            }
            UNROLLED for (int m = 0; m < x_rows; m++) {
                Vector partial = values[0] * load(x[m] + k);
                UNROLLED for (int i = 1; i < steps * PARTS; i++)
                    partial = multiply_add(values[i], load(x[m] + k + i * LANES), partial);
                totals[s][m] = multiply_add(partial, scale, totals[s][m]);
            }
        }
    }
    UNROLLED for (int s = 0; s < STREAMS; s++)
        UNROLLED for (int m = 0; m < x_rows; m++)
            sums[s][m] += sum_lanes(totals[s][m]) * decoding_gain(format);
}

INLINE void multiply_directly(
    Format format, int x_rows, const Product *p, const Decoder *decoder, ptrdiff_t first, int count,
    Totals totals
) {
    // Prefetching needs long runs of memory. So each stream reads consecutive rows, unless they are
    // short: then the streams take turns, and make one run together.
    const Weight *w = &p->weight;
    const int each = (count + STREAMS - 1) / STREAMS;
    const bool take_turns = STREAMS * (w->columns >> is_4_bit(format)) < PREFETCH_BYTES;
    const bool in_pairs = PARTS == 2 && x_rows == 1 && format != MXFP4 && w->block >= 2 * STEP
        && (w->columns | w->scale_stride) % (2 * STEP) == 0;
    for (int i = 0; i < each; i++) {
        ptrdiff_t rows[STREAMS];
        float sums[STREAMS][DIRECT_ROWS] = {{0}};
        for (int s = 0; s < STREAMS; s++)
            rows[s] = first + MIN(take_turns ? i * STREAMS + s : s * each + i, count - 1);
        for (ptrdiff_t column = 0; column < w->columns; column += DIRECT_SPAN) {
            if (in_pairs) add_direct_span(format, x_rows, 2, p, decoder, rows, column, sums);
            else add_direct_span(format, x_rows, 1, p, decoder, rows, column, sums);
        }
        for (int s = 0; s < STREAMS; s++)
            for (int m = 0; m < x_rows; m++) totals[m][rows[s] - first] = sums[s][m];
    }
}

// Adds the panel's products with rows `x_row` onwards of x to totals[...][at : at + PANEL_ROWS].
INLINE void add_panel_tile(
    int x_rows, const float *panel, const Matrix *x, int x_row, ptrdiff_t column, int width, int at,
    Totals totals
) {
    Vector sums[X_TILE][PANEL_ROWS] = {{{0}}};
    const float *inputs[X_TILE];
    for (int m = 0; m < x_rows; m++) inputs[m] = element(x, x_row + m, column);
    for (int k = 0; k < width; k += LANES) {
        UNROLLED for (int m = 0; m < x_rows; m++) {
            Vector input = load(inputs[m] + k);
            UNROLLED for (int r = 0; r < PANEL_ROWS; r++)
                sums[m][r] = multiply_add(load(panel + r * PANEL_STRIDE + k), input, sums[m][r]);
        }
    }
    UNROLLED for (int m = 0; m < x_rows; m++)
        UNROLLED for (int r = 0; r < PANEL_ROWS; r++)
            totals[x_row + m][at + r] += sum_lanes(sums[m][r]);
}

// Runs the statement with `count`, or `limit` (at most 4) if that is less, as the constant COUNT.
#define WITH_COUNT(count, limit, ...)                                   \
    switch (MIN(count, limit)) {                                        \
    case 1: { const int COUNT = 1; __VA_ARGS__; } break;                \
    case 2: { const int COUNT = MIN(2, limit); __VA_ARGS__; } break;    \
    case 3: { const int COUNT = MIN(3, limit); __VA_ARGS__; } break;    \
    default: { const int COUNT = limit; __VA_ARGS__; }                  \
    }

KERNEL void multiply_by_panels(
    const Product *p, const Decoder *decoder, ptrdiff_t first, int count, Totals totals
) {
    _Static_assert(TASK_ROWS % PANEL_ROWS == 0, "the last panel's sums must fit in the totals");
    const Weight *w = &p->weight;
    _Alignas(64) float panel[PANEL_ROWS * PANEL_STRIDE];
    memset(totals, 0, p->x.rows * sizeof totals[0]);
    for (ptrdiff_t column = 0; column < w->columns; column += PANEL_SPAN) {
        const int filled = MIN(PANEL_SPAN, w->columns - column);
        const int width = MIN(PANEL_SPAN, p->x.columns - column);
        for (int at = 0; at < count; at += PANEL_ROWS) {
            for (int r = 0; r < PANEL_ROWS; r++) {
                float *row = panel + r * PANEL_STRIDE;
                dequantize_row(w, decoder, first + MIN(at + r, count - 1), column, filled, row);
                for (int k = filled; k < width; k++) row[k] = 0;
            }
            for (int m = 0; m < p->x.rows; m += X_TILE)
                WITH_COUNT(p->x.rows - m, X_TILE,
                    add_panel_tile(COUNT, panel, &p->x, m, column, width, at, totals))
        }
    }
}

KERNEL void multiply_slab(const Product *p, ptrdiff_t first) {
    const int count = MIN(TASK_ROWS, p->weight.rows - first);
    Totals totals;
    Decoder decoder;
    make_decoder(&p->weight, &decoder);
    if (is_direct(p)) {
        WITH_WEIGHT_FORMAT(p->weight.format, WITH_COUNT(p->x.rows, DIRECT_ROWS,
            multiply_directly(FORMAT, COUNT, p, &decoder, first, count, totals)))
    } else {
        multiply_by_panels(p, &decoder, first, count, totals);
    }
    for (int m = 0; m < p->x.rows; m++) {
        if (p->bias) for (int i = 0; i < count; i++) totals[m][i] += p->bias[first + i];
        store_floats(p->out.format, totals[m], element(&p->out, m, first), count, false);
    }
}

KERNEL void multiply(const void *job, ptrdiff_t task) {
    Product p = *(const Product *)job;
    const ptrdiff_t tiles = pieces(p.weight.rows, TASK_ROWS), slabs = pieces(p.x.rows, SLAB_ROWS);
    // Slabs of equal size: a thin last one would be taken for a product whose x has been arranged.
    const ptrdiff_t slab = task / tiles, start = slab * p.x.rows / slabs;
    p.x.data = element(&p.x, start, 0);
    p.out.data = element(&p.out, start, 0);
    p.x.rows = p.out.rows = (slab + 1) * p.x.rows / slabs - start;
    multiply_slab(&p, task % tiles * TASK_ROWS);
}
