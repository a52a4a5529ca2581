// A 128-bit hash that keeps up with a copy from the device. It is not cryptographic: it tells apart
// the contents of one user's own program.
#include "tracer.h"

#include <inttypes.h>
#include <string.h>

// Each step is a bijection of the state, so a difference in one word can never cancel.
static Digest mixed(Digest state, uint64_t word)
{
    state.low = (state.low ^ word) * 0x9E3779B97F4A7C15u + 1;
    state.high = (state.high + word) * 0xD6E8FEB86659FD93u + 1;
    state.low ^= state.low >> 32;
    state.high ^= state.high >> 29;
    return state;
}

Digest digest_more(Digest so_far, const void *bytes, size_t size)
{
    const char *next = bytes;
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        so_far = mixed(so_far, word);
    }
    if (!size)
        return so_far;
    word = 0;
    memcpy(&word, next, size);
    return mixed(mixed(so_far, word), ~(uint64_t)size);
}

// For digests.py, under a name that no program has.
EXPORTED Digest launchcfg_digest_more(Digest so_far, const void *bytes, size_t size)
{
    return digest_more(so_far, bytes, size);
}

DigestText digest_text(Digest digest)
{
    DigestText text;
    snprintf(text.digits, sizeof text.digits, "%016" PRIx64 "%016" PRIx64, digest.high, digest.low);
    return text;
}
