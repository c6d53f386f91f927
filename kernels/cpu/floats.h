// Casts between float32 and the narrow floats, with the bits of numrpy/core/host_cast.py.
// They have no branches, so the compiler vectorizes loops over them. The includer defines INLINE.
#pragma once

#include <string.h>

#include "jobs.h"

enum { FLOAT32_INFINITY = 0x7F800000, FLOAT32_NAN = 0x7FC00000 };

typedef struct {
    int bits, fraction_bits, bias;
    int32_t largest, nan;  // codes; the one after the largest is infinity, or NaN in E4M3
} Encoding;

INLINE Encoding encoding_of(Format format) {
    switch (format) {
    case FLOAT16: return (Encoding){16, 10, 15, 0x7BFF, 0x7E00};
    case BFLOAT16: return (Encoding){16, 7, 127, 0x7F7F, 0x7FC0};
    case E4M3: return (Encoding){8, 3, 7, 0x7E, 0x7F};
    default: return (Encoding){8, 2, 15, 0x7B, 0x7E};
    }
}

INLINE float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINE uint32_t to_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float power_of_two(int exponent) { return from_bits((uint32_t)(127 + exponent) << 23); }

INLINE float widened(Format format, uint32_t code) {
    if (format == BFLOAT16) return from_bits(code << 16);
    if (format == E8M0) return from_bits(code == 255 ? FLOAT32_NAN : code ? code << 23 : 1 << 22);
    const Encoding e = encoding_of(format);
    int32_t magnitude = code & ((1 << (e.bits - 1)) - 1);
    uint32_t normal = (magnitude << (23 - e.fraction_bits)) + ((127 - e.bias) << 23);
    uint32_t subnormal = to_bits(magnitude * power_of_two(1 - e.bias - e.fraction_bits));
    uint32_t bits = magnitude < 1 << e.fraction_bits ? subnormal : normal;
    bits = magnitude > e.largest ? FLOAT32_NAN : bits;
    bits = format != E4M3 && magnitude == e.largest + 1 ? FLOAT32_INFINITY : bits;
    return from_bits(bits | code >> (e.bits - 1) << 31);
}

// Rounds to nearest, ties to even.
INLINE uint32_t narrowed(Format format, float value, bool saturate) {
    const Encoding e = encoding_of(format);
    const int dropped = 23 - e.fraction_bits;
    uint32_t magnitude = to_bits(value) & 0x7FFFFFFF;
    uint32_t rounded = magnitude + (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1);
    int32_t code = (rounded >> dropped) - ((127 - e.bias) << e.fraction_bits);
    if (format != BFLOAT16) {
        // The last bit of this number is worth one subnormal, so adding it does the rounding.
        const float anchor = power_of_two(24 - e.bias - e.fraction_bits);
        int32_t subnormal = to_bits(from_bits(magnitude) + anchor) - to_bits(anchor);
        code = (int32_t)magnitude < (128 - e.bias) << 23 ? subnormal : code;
    }
    code = MIN(code, e.largest + !saturate);
    code = (int32_t)magnitude > FLOAT32_INFINITY ? e.nan : code;
    return code | to_bits(value) >> 31 << (e.bits - 1);
}

// Runs the statement with `format` as the constant FORMAT and its bits as the type Code.
#define WITH_NARROW_FLOAT(format, ...)                                                            \
    switch (format) {                                                                             \
    case FLOAT16: { const Format FORMAT = FLOAT16; typedef uint16_t Code; __VA_ARGS__; } break;   \
    case BFLOAT16: { const Format FORMAT = BFLOAT16; typedef uint16_t Code; __VA_ARGS__; } break; \
    case E4M3: { const Format FORMAT = E4M3; typedef uint8_t Code; __VA_ARGS__; } break;          \
    default: { const Format FORMAT = E5M2; typedef uint8_t Code; __VA_ARGS__; }                   \
    }
