/* Skewed draws and made-up values for `generate`. */
#include "synthetic.h"

#include <math.h>

/* pow() differs between platforms in its last bit; products and square roots do not. */
static double portable_power(double base, double exponent) {
    uint64_t bits = (uint64_t)(exponent * 0x1p20);
    double result = 1;
    for (uint64_t whole = bits >> 20; whole > 0; whole--)
        result *= base;
    for (int bit = 19; bit >= 0; bit--) {
        base = sqrt(base);
        if (bits >> bit & 1) result *= base;
    }
    return result;
}

void zipf_prepare(Zipf *zipf, uint64_t ranks, double skew) {
    double weights[ZIPF_STEPS], total = 0;
    size_t steps = 0;
    for (uint64_t first = 0; first < ranks; steps++) {
        uint64_t width = skew > 0 ? first / 32 + 1 : ranks;
        if (width > ranks - first) width = ranks - first;
        weights[steps] = (double)width / portable_power((double)(2 * first + width + 1) / 2, skew);
        total += weights[steps];
        zipf->first_rank[steps] = first;
        first += width;
    }
    zipf->steps = steps;
    zipf->first_rank[steps] = ranks;
    zipf->weight_before[0] = 0;
    for (size_t step = 0; step < steps; step++)
        zipf->weight_before[step + 1] =
            zipf->weight_before[step] + (uint64_t)(weights[step] / total * 0x1p62);
}

uint64_t zipf_rank(const Zipf *zipf, uint64_t fraction) {
    const uint64_t *before = zipf->weight_before, *first = zipf->first_rank;
    uint64_t point = (uint64_t)(((unsigned __int128)fraction * before[zipf->steps]) >> 64);
    size_t step = 0;
    for (size_t span = zipf->steps; span > 1; span -= span / 2)
        step += before[step + span / 2] <= point ? span / 2 : 0;
    unsigned __int128 within = (unsigned __int128)(point - before[step]) * (first[step + 1] - first[step]);
    return first[step] + (uint64_t)(within / (before[step + 1] - before[step]));
}

char *put_text(char *out, const char *text) {
    while (*text)
        *out++ = *text++;
    return out;
}

char *put_whole(char *out, uint64_t number) {
    char *end = out + 1;
    for (uint64_t rest = number; rest >= 10; rest /= 10)
        end++;
    for (char *digit = end; digit > out; number /= 10)
        *--digit = (char)('0' + number % 10);
    return end;
}

char *put_hundredths(char *out, uint64_t hundredths) {
    out = put_whole(out, hundredths / 100);
    if (hundredths % 100 == 0) return out;
    *out++ = '.';
    *out++ = (char)('0' + hundredths / 10 % 10);
    if (hundredths % 10) *out++ = (char)('0' + hundredths % 10);
    return out;
}

char *put_word(char *out, uint64_t index, bool non_ascii) {
    enum { CONSONANTS = 16, VOWELS = 5, SYLLABLES = CONSONANTS * VOWELS };
    static const char consonants[2][CONSONANTS][4] = {
        {"b", "c", "d", "f", "g", "h", "j", "k", "l", "m", "p", "r", "s", "t", "v", "z"},
        {"б", "д", "Ж", "к", "ñ", "ç", "ł", "λ", "Δ", "π", "山", "水", "r", "s", "T", "v"},
    };
    static const char vowels[2][VOWELS][4] = {{"a", "e", "i", "o", "u"}, {"é", "ö", "я", "ω", "ü"}};
    for (uint64_t rest = index + 1; rest > 0; rest = (rest - 1) / SYLLABLES) {
        uint64_t syllable = (rest - 1) % SYLLABLES;
        out = put_text(out, consonants[non_ascii][syllable % CONSONANTS]);
        out = put_text(out, vowels[non_ascii][syllable / CONSONANTS]);
    }
    return out;
}

/* Eight bytes, which sort as the indexes do. */
static char *put_code(char *out, uint64_t index) {
    out[0] = 'P';
    for (int at = 7; at > 0; at--, index /= 32)
        out[at] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[index % 32];
    return out + 8;
}

static char *put_uuid(char *out, uint64_t index) {
    uint64_t bits = scramble(index + 1);
    const uint64_t later_bits = scramble(bits);
    int digits = 0;
    for (const char *form = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx"; *form; form++, out++) {
        *out = *form;
        if (*form != 'x') continue;
        *out = "0123456789abcdef"[bits % 16];
        bits = ++digits == 16 ? later_bits : bits / 16;
    }
    return out;
}

char *put_key(char *out, uint64_t index, KeyKind kind) {
    if (kind == KEY_NUMBER) return put_whole(out, index + 1);
    if (kind == KEY_UUID) return put_uuid(out, index);
    if (kind == KEY_LONG) out = put_text(out, "urn:example:catalogue:household:kitchen:product:");
    return put_code(out, index);
}
