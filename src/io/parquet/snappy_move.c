/* Where Snappy is linked statically, the linker sends all calls of memmove() here: see cmake/Snappy.cmake.
 *
 * Snappy moves 64 bytes for each tag, of which a few count. The C library's function is behind an indirect
 * jump, and its wide stores mostly straddle two cache lines. */
#include <stddef.h>

typedef char Quarter __attribute__((vector_size(16), aligned(1), may_alias));

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
void *__real_memmove(void *to, const void *from, size_t size);

void *__wrap_memmove(void *to, const void *from, size_t size) {
    if (__builtin_expect(size != 4 * sizeof(Quarter), 0)) return __real_memmove(to, from, size);
    const Quarter *in = from;
    Quarter a = in[0], b = in[1], c = in[2], d = in[3], *out = to;
    out[0] = a;
    out[1] = b;
    out[2] = c;
    out[3] = d;
    return to;
}
/* NOLINTEND(bugprone-reserved-identifier) */
