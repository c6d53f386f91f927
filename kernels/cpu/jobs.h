// The work that module.c describes, and that each instruction set has kernels for.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "pool.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define UNROLLED _Pragma("GCC unroll 32")  // so that arrays of vectors become registers

enum {
    STEP = 32,             // weights that are decoded together
    SLAB_ROWS = 64,        // of `x`, at most, in one task of `multiply`
    TASK_ROWS = 48,        // of the weight, in one task of `multiply`
    MAX_COLUMN_ROWS = 16,  // of `x` in `multiply_columns`
    TASK_COLUMNS = 256,    // of the weight, in one task of `multiply_columns`
};

// numrpy/backends/cpu/native.py numbers these in the same order.
typedef enum { FLOAT32, FLOAT16, BFLOAT16, E4M3, E5M2, E8M0, NF4, MXFP4, NESTED, FORMATS } Format;

// Rows of contiguous floats.
typedef struct {
    char *data;
    Format format;
    ptrdiff_t rows, columns, stride;  // the stride is in bytes
} Matrix;

// w[n, k] = value(code[n * stride + k]) * scale[(n / block_rows * scale_stride + k) / block].
// Both strides count weights, which lets the blocks of NF4 run across the ends of rows.
typedef struct {
    Format format, scale_format;
    ptrdiff_t rows, columns, stride;
    ptrdiff_t block_rows, block, scale_stride;
    const uint8_t *codes;
    const void *scales;
    float table[16];  // the values of 4-bit codes
    // A NESTED scale is nested_table[scales[i]] * nested_scales[i >> nested_shift] + nested_offset.
    const float *nested_table, *nested_scales;
    int nested_shift;
    float nested_offset;
} Weight;

// out = x + bias, summed in float32. A task is a range of `task_size` elements.
typedef struct {
    Matrix x, out;
    const float *bias;  // one for each column, or NULL
    bool saturate;
    ptrdiff_t task_size;
} Conversion;

// out = weight[first_row : first_row + out.rows]. A task is `task_rows` rows.
typedef struct {
    Weight weight;
    Matrix out;
    ptrdiff_t first_row, task_rows;
} Dequantization;

// out = x @ weight.T + bias, or x @ weight for `multiply_columns`.
// The rows of `x` are float32, padded with zeros to whole STEPs.
typedef struct {
    Weight weight;
    Matrix x, out;
    const float *bias;
} Product;

typedef struct {
    const char *name;
    Task *convert, *dequantize, *multiply, *multiply_columns;
    void (*arrange_inputs)(const Product *);  // reorders `x` in place, once, before `multiply`
} Level;

#define LEVEL(name) {name, convert, dequantize, multiply, multiply_columns, arrange_inputs}

extern const Level avx512, avx2, portable;

static inline ptrdiff_t pieces(ptrdiff_t all, ptrdiff_t each) { return (all + each - 1) / each; }

static inline int bytes_of(Format format) {
    return format == FLOAT32 ? 4 : format == FLOAT16 || format == BFLOAT16 ? 2 : 1;
}

static inline bool is_4_bit(Format format) { return format == NF4 || format == MXFP4; }
