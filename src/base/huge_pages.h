/* Whether to ask for huge pages. One can take milliseconds, if the kernel must compact memory or a virtual
 * machine must ask its host. That is more than its small pages cost, with all their misses in the TLB. */
#pragma once

#include "base/clock.h"
#include "base/env.h"

#define HUGE_PAGE (2 * MIB)
#define SLOW_HUGE_PAGE_SECONDS 0.0015

enum { SLOW_HUGE_PAGES = 4 };

static inline bool huge_pages_pay(const Env *env) {
    return env->slow_huge_pages < SLOW_HUGE_PAGES;
}

/* Call it when a huge page has come that was asked for at the time `began`. */
static inline void huge_page_note(Env *env, double began) {
    if (clock_seconds() - began > SLOW_HUGE_PAGE_SECONDS)
        env->slow_huge_pages++;
    else if (env->slow_huge_pages)
        env->slow_huge_pages--;
}

/* Asks for them even if they are slow to come, for a large allocation of an Env that is read at random. With
 * small pages in a virtual machine, each access to a table of 300 MB took 1.6 times as long. */
void huge_pages_insist(void *memory);
