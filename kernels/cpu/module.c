// numrpy.backends.cpu._kernels: checks buffers, and runs jobs on them without the GIL.
// Its callers are numrpy/backends/cpu/native*.py; a weight arrives as their `Packed`.
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <pthread.h>
#include <string.h>

#include "jobs.h"

enum {
    TASK_ELEMENTS = 1 << 15,    // of a cast or a dequantization
    SHARED_ELEMENTS = 1 << 18,  // for each helper: less ends before another thread has woken
};

static const Level *levels[3], *level;
static int level_count;

static void find_levels(void) {
    level_count = 0;
#if defined(__x86_64__)
    // Every processor with AVX2 and FMA has F16C, which not every compiler can ask about.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")
        && __builtin_cpu_supports("bmi2")) {
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw")
            && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq"))
            levels[level_count++] = &avx512;
        levels[level_count++] = &avx2;
    }
#endif
    levels[level_count++] = &portable;
    level = levels[0];
}

// The buffers that one call holds.
typedef struct {
    Py_buffer views[8];
    int count;
} Held;

static bool require(bool condition, const char *what) {
    if (!condition) PyErr_Format(PyExc_ValueError, "numrpy's C extension needs %s", what);
    return condition;
}

static Py_buffer *hold(Held *held, PyObject *array, int flags) {
    Py_buffer *view = &held->views[held->count];
    if (PyObject_GetBuffer(array, view, flags) < 0) return NULL;
    held->count++;
    return view;
}

static bool get_matrix(Held *held, PyObject *array, int format, int flags, Matrix *matrix) {
    Py_buffer *view = hold(held, array, PyBUF_STRIDES | flags);
    if (!view || !require(format >= FLOAT32 && format <= E5M2, "a float format")) return false;
    const int size = bytes_of(format);
    if (!require(view->ndim == 2 && view->itemsize == size, "a matrix of its format")) return false;
    *matrix = (Matrix){view->buf, format, view->shape[0], view->shape[1], view->strides[0]};
    return require(matrix->columns < 2 || view->strides[1] == size, "contiguous rows");
}

// A contiguous array of at least `bytes` bytes, or NULL with an exception.
static const void *get_bytes(Held *held, PyObject *array, ptrdiff_t bytes, const char *what) {
    Py_buffer *view = hold(held, array, PyBUF_SIMPLE);
    return view && require(view->len >= bytes, what) ? view->buf : NULL;
}

static bool get_bias(Held *held, PyObject *array, ptrdiff_t count, const float **bias) {
    return array == Py_None || (*bias = get_bytes(held, array, 4 * count, "the whole bias"));
}

static bool get_codes(Held *held, PyObject *codes, PyObject *table, Weight *w) {
    if (!is_4_bit(w->format)) {
        Matrix m;
        if (!require(w->format == E4M3 || w->format == E5M2, "a quantized format")
            || !get_matrix(held, codes, w->format, 0, &m))
            return false;
        w->codes = (const uint8_t *)m.data;
        w->stride = m.stride;
        return require(m.rows == w->rows && m.columns == w->columns, "a code for each weight");
    }
    const void *values = get_bytes(held, table, sizeof w->table, "a table of 16 floats");
    if (!values) return false;
    memcpy(w->table, values, sizeof w->table);
    w->stride = w->columns;
    w->codes = get_bytes(held, codes, (w->rows * w->columns + 1) / 2, "a code for each weight");
    return w->codes;
}

static bool get_weight(Held *held, PyObject *fields, Weight *w) {
    PyObject *codes, *scales, *table, *nested_scales, *nested_table;
    int format, scale_format;
    if (!PyArg_ParseTuple(fields, "(innnnniif)OOOOO", &format, &w->rows, &w->columns,
            &w->block_rows, &w->block, &w->scale_stride, &scale_format, &w->nested_shift,
            &w->nested_offset, &codes, &scales, &table, &nested_scales, &nested_table))
        return false;
    w->format = format;
    w->scale_format = scale_format;
    const bool has_sizes = w->rows > 0 && w->columns > 0 && w->block_rows > 0 && w->block > 0
        && w->scale_stride >= 0 && w->nested_shift >= 0 && w->nested_shift < 32;
    const bool is_scale = scale_format == FLOAT32 || scale_format == E8M0 || scale_format == NESTED;
    if (!require(has_sizes, "positive sizes") || !require(is_scale, "a format of scales")
        || !get_codes(held, codes, table, w))
        return false;
    ptrdiff_t last = ((w->rows - 1) / w->block_rows * w->scale_stride + w->columns - 1) / w->block;
    w->scales = get_bytes(held, scales, (last + 1) * bytes_of(scale_format), "all the scales");
    if (!w->scales || scale_format != NESTED) return w->scales;
    ptrdiff_t nested = (last >> w->nested_shift) + 1;
    return (w->nested_scales = get_bytes(held, nested_scales, 4 * nested, "all the nested scales"))
        && (w->nested_table = get_bytes(held, nested_table, 4 * 256, "256 nested values"));
}

static void run(Task *task, const void *job, ptrdiff_t count, ptrdiff_t elements) {
    Py_BEGIN_ALLOW_THREADS
    pool_run(task, job, count, elements / SHARED_ELEMENTS);
    Py_END_ALLOW_THREADS
}

static PyObject *finish(Held *held, bool succeeded) {
    while (held->count) PyBuffer_Release(&held->views[--held->count]);
    return succeeded ? Py_NewRef(Py_None) : NULL;
}

static PyObject *py_convert(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *x, *out, *bias;
    int x_format, out_format, saturate;
    Held held = {0};
    Conversion c = {.task_size = TASK_ELEMENTS};
    bool valid =
        PyArg_ParseTuple(args, "OiOiOp", &x, &x_format, &out, &out_format, &bias, &saturate)
        && get_matrix(&held, x, x_format, 0, &c.x)
        && get_matrix(&held, out, out_format, PyBUF_WRITABLE, &c.out)
        && require(c.x.rows == c.out.rows && c.x.columns == c.out.columns, "equal shapes")
        && get_bias(&held, bias, c.out.columns, &c.bias);
    if (valid) {
        const ptrdiff_t elements = c.out.rows * c.out.columns;
        c.saturate = saturate;
        run(level->convert, &c, pieces(elements, c.task_size), elements);
    }
    return finish(&held, valid);
}

static PyObject *py_dequantize(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *weight, *out;
    Held held = {0};
    Dequantization d = {0};
    int format;
    bool valid =
        PyArg_ParseTuple(args, "O!nOi", &PyTuple_Type, &weight, &d.first_row, &out, &format)
        && get_weight(&held, weight, &d.weight)
        && get_matrix(&held, out, format, PyBUF_WRITABLE, &d.out)
        && require(d.first_row >= 0 && d.first_row <= d.weight.rows - d.out.rows
                && d.out.columns == d.weight.columns, "whole rows of the weight");
    if (valid) {
        d.task_rows = pieces(TASK_ELEMENTS, d.out.columns);
        run(level->dequantize, &d, pieces(d.out.rows, d.task_rows), d.out.rows * d.out.columns);
    }
    return finish(&held, valid);
}

// Reads the operands of a product whose weight is known, and is n by k or k by n.
static bool get_product(
    Held *held, PyObject *x, PyObject *out, int out_format, ptrdiff_t n, ptrdiff_t k, Product *p
) {
    return get_matrix(held, x, FLOAT32, PyBUF_WRITABLE, &p->x)
        && get_matrix(held, out, out_format, PyBUF_WRITABLE, &p->out)
        && require(p->x.columns == pieces(k, STEP) * STEP, "x padded to whole steps")
        && require(p->out.rows == p->x.rows && p->out.columns == n, "the result's shape");
}

static PyObject *py_multiply(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *weight, *x, *out, *bias;
    int format;
    Held held = {0};
    Product p = {0};
    Weight *w = &p.weight;
    bool valid = PyArg_ParseTuple(args, "O!OOiO", &PyTuple_Type, &weight, &x, &out, &format, &bias)
        && get_weight(&held, weight, w)
        && get_product(&held, x, out, format, w->rows, w->columns, &p)
        && get_bias(&held, bias, w->rows, &p.bias);
    if (valid) {
        level->arrange_inputs(&p);
        const ptrdiff_t tasks = pieces(w->rows, TASK_ROWS) * pieces(p.x.rows, SLAB_ROWS);
        run(level->multiply, &p, tasks, p.x.rows * w->rows * w->columns);
    }
    return finish(&held, valid);
}

static PyObject *py_multiply_columns(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *weight, *x, *out;
    int format;
    Held held = {0};
    Product p = {0};
    Weight *w = &p.weight;
    bool valid = PyArg_ParseTuple(args, "O!OOi", &PyTuple_Type, &weight, &x, &out, &format)
        && get_weight(&held, weight, w)
        && require(!is_4_bit(w->format), "an FP8 weight")
        && get_product(&held, x, out, format, w->columns, w->rows, &p)
        && require(p.x.rows <= MAX_COLUMN_ROWS, "few rows of x");
    if (valid) {
        const ptrdiff_t elements = p.x.rows * w->rows * w->columns;
        run(level->multiply_columns, &p, pieces(w->columns, TASK_COLUMNS), elements);
    }
    return finish(&held, valid);
}

static PyObject *py_levels(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    PyObject *names = PyTuple_New(level_count);
    for (int i = 0; names && i < level_count; i++) {
        PyObject *name = PyUnicode_FromString(levels[i]->name);
        if (!name || PyTuple_SetItem(names, i, name) < 0) Py_CLEAR(names);
    }
    return names;
}

static PyObject *py_select(PyObject *Py_UNUSED(module), PyObject *args) {
    int index;
    if (!PyArg_ParseTuple(args, "i", &index)
        || !require(index >= 0 && index < level_count, "one of its levels"))
        return NULL;
    level = levels[index];
    Py_RETURN_NONE;
}

static PyObject *py_serve(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    Py_BEGIN_ALLOW_THREADS
    pool_serve();
    Py_END_ALLOW_THREADS
    Py_RETURN_NONE;
}

static PyObject *py_limit(PyObject *Py_UNUSED(module), PyObject *args) {
    int helpers;
    if (!PyArg_ParseTuple(args, "i", &helpers)) return NULL;
    pool_limit(helpers);
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"convert", py_convert, METH_VARARGS, "convert(x, x_format, out, out_format, bias, saturate)"},
    {"dequantize", py_dequantize, METH_VARARGS, "dequantize(weight, first_row, out, out_format)"},
    {"multiply", py_multiply, METH_VARARGS, "multiply(weight, x, out, out_format, bias); spoils x"},
    {"multiply_columns", py_multiply_columns, METH_VARARGS, "the same, without a bias"},
    {"levels", py_levels, METH_NOARGS, "The instruction sets of this processor, fastest first."},
    {"select", py_select, METH_VARARGS, "Use the level that has this index."},
    {"limit", py_limit, METH_VARARGS, "Let at most this many helpers join a job."},
    {"serve", py_serve, METH_NOARGS, "Give this thread to the pool, for good."},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_kernels", .m_methods = methods};

PyMODINIT_FUNC PyInit__kernels(void) {
    find_levels();
    if (pthread_atfork(NULL, NULL, pool_reset)) return PyErr_NoMemory();
    PyObject *module = PyModule_Create(&definition);
    PyObject *public_names = module ? PyTuple_New(0) : NULL;
    if (!public_names || PyModule_AddObjectRef(module, "__all__", public_names) < 0
        || PyModule_AddIntMacro(module, SHARED_ELEMENTS) < 0)
        Py_CLEAR(module);
    Py_XDECREF(public_names);
    return module;
}
