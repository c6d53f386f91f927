// Casts of whole rows, by way of float32, which holds every narrow float.
#pragma once

#include "floats.h"

enum { CONVERTED_AT_ONCE = 1024 };

KERNEL void load_floats(Format format, const void *from, float *restrict to, ptrdiff_t count) {
    if (format == FLOAT32) memcpy(to, from, count * sizeof(float));
    else WITH_NARROW_FLOAT(format,
        for (ptrdiff_t i = 0; i < count; i++) to[i] = widened(FORMAT, ((const Code *)from)[i]))
}

KERNEL void store_floats(
    Format format, const float *from, void *to, ptrdiff_t count, bool saturate
) {
    if (format == FLOAT32) memcpy(to, from, count * sizeof(float));
    else WITH_NARROW_FLOAT(format,
        for (ptrdiff_t i = 0; i < count; i++) ((Code *)to)[i] = narrowed(FORMAT, from[i], saturate))
}

INLINE void *element(const Matrix *matrix, ptrdiff_t row, ptrdiff_t column) {
    return matrix->data + row * matrix->stride + column * bytes_of(matrix->format);
}

KERNEL void convert(const void *job, ptrdiff_t task) {
    const Conversion *c = job;
    const ptrdiff_t columns = c->out.columns, start = task * c->task_size;
    ptrdiff_t row = start / columns, column = start % columns;
    for (ptrdiff_t left = MIN(c->task_size, c->out.rows * columns - start); left;) {
        ptrdiff_t count = MIN(MIN(left, columns - column), CONVERTED_AT_ONCE);
        _Alignas(64) float values[CONVERTED_AT_ONCE];
        load_floats(c->x.format, element(&c->x, row, column), values, count);
        if (c->bias) for (ptrdiff_t i = 0; i < count; i++) values[i] += c->bias[column + i];
        store_floats(c->out.format, values, element(&c->out, row, column), count, c->saturate);
        left -= count;
        column += count;
        if (column == columns) row++, column = 0;
    }
}
