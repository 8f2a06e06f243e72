/* Choosing a kernel set at run time.
 *
 * Each file in simd/kernels/ is compiled once per instruction set, with KERNEL_ISA set to its name, and ends
 * in one table of functions named by KERNEL_TABLE. Every set gives the same results, bit for bit.
 */
#pragma once

#include "base/env.h"

/* Sets env->isa to the best that the processor has, or to what MPJOIN_ISA asks for. */
bool isa_choose(Env *env);
bool isa_is_available(Isa isa);
const char *isa_name(Isa isa);

#define KERNEL_PASTE(table, isa) table##_##isa
#define KERNEL_EXPAND(table, isa) KERNEL_PASTE(table, isa)
#define KERNEL_TABLE(table) KERNEL_EXPAND(table, KERNEL_ISA)

/* Declares a table's copies, and a function `table(env)` that picks one. */
#if defined(__x86_64__)
#define DECLARE_KERNELS(Type, table)                                                                         \
    extern const Type table##_scalar, table##_avx2, table##_avx512;                                          \
    static inline const Type *table(const Env *env) {                                                        \
        if (env->isa == ISA_AVX512) return &table##_avx512;                                                  \
        return env->isa == ISA_AVX2 ? &table##_avx2 : &table##_scalar;                                       \
    }
#elif defined(__aarch64__)
#define DECLARE_KERNELS(Type, table)                                                                         \
    extern const Type table##_scalar, table##_neon;                                                          \
    static inline const Type *table(const Env *env) {                                                        \
        return env->isa == ISA_NEON ? &table##_neon : &table##_scalar;                                       \
    }
#else
#define DECLARE_KERNELS(Type, table)                                                                         \
    extern const Type table##_scalar;                                                                        \
    static inline const Type *table(const Env *env) {                                                        \
        (void)env;                                                                                           \
        return &table##_scalar;                                                                              \
    }
#endif
