// x @ weight for a few rows of x and an unscaled FP8 weight [K, N], whose N is contiguous.
//
// A task takes TASK_COLUMNS columns, whose sums stay in L1, and walks down them GROUP rows at a
// time. Sums of COLUMN_SPAN products are summed again, which keeps the error that of a BLAS.
#pragma once

#include "multiply.h"

enum { GROUP = 4, COLUMN_SPAN = 256, PREFETCH_ROWS = 16, CACHE_LINE = 64 };

typedef Vector ColumnSums[MAX_COLUMN_ROWS][TASK_COLUMNS / LANES];

INLINE void add_group(
    Format format, const Product *p, const Decoder *decoder, ptrdiff_t k, ptrdiff_t first,
    int count, ColumnSums sums
) {
    const Weight *w = &p->weight;
    const uint8_t *codes[GROUP];
    uint8_t padded[GROUP][TASK_COLUMNS];
    for (int g = 0; g < GROUP; g++) {
        codes[g] = w->codes + (k + g) * w->stride + first;
        for (int at = 0; at < count + CACHE_LINE; at += CACHE_LINE)
            __builtin_prefetch(codes[g] + PREFETCH_ROWS * w->stride + at);
        if (k + g < w->rows && count % STEP == 0) continue;
        memset(padded[g], 0, TASK_COLUMNS);
        if (k + g < w->rows) memcpy(padded[g], codes[g], count);
        codes[g] = padded[g];
    }
    for (int at = 0; at < count; at += STEP) {
        Vector values[GROUP][PARTS];
        UNROLLED for (int g = 0; g < GROUP; g++) decode(format, decoder, codes[g] + at, values[g]);
        for (int m = 0; m < p->x.rows; m++) {
            const float *x = element(&p->x, m, k);
            UNROLLED for (int i = 0; i < PARTS; i++) {
                Vector sum = sums[m][at / LANES + i];
                UNROLLED for (int g = 0; g < GROUP; g++)
                    sum = multiply_add(values[g][i], splat(x[g]), sum);
                sums[m][at / LANES + i] = sum;
            }
        }
    }
}

KERNEL void multiply_columns(const void *job, ptrdiff_t task) {
    const Product *p = job;
    const Weight *w = &p->weight;
    const ptrdiff_t first = task * TASK_COLUMNS;
    const int count = MIN(TASK_COLUMNS, w->columns - first);
    ColumnSums sums, totals;
    Decoder decoder;
    make_decoder(w, &decoder);
    memset(totals, 0, p->x.rows * sizeof totals[0]);
    for (ptrdiff_t start = 0; start < w->rows; start += COLUMN_SPAN) {
        memset(sums, 0, p->x.rows * sizeof sums[0]);
        for (ptrdiff_t k = start; k < MIN(start + COLUMN_SPAN, w->rows); k += GROUP) {
            if (w->format == E4M3) add_group(E4M3, p, &decoder, k, first, count, sums);
            else add_group(E5M2, p, &decoder, k, first, count, sums);
        }
        for (int m = 0; m < p->x.rows; m++)
            for (int i = 0; i < TASK_COLUMNS / LANES; i++)
                totals[m][i] += sums[m][i] * decoding_gain(w->format);
    }
    for (int m = 0; m < p->x.rows; m++)
        store_floats(p->out.format, (float *)totals[m], element(&p->out, m, first), count, false);
}
