/* Passing the ranks' spooled pages to an audience, in one order. */
#pragma once

#include "comm/comm.h"
#include "spill/spool.h"

/* Collective. Calls `deliver` on the audience for every rank's closed pages: by tag, then by rank, then in
 * their own order. Tags must not descend within a spool. Pages of one tag may arrive joined.
 * The spools keep their pages. */
bool relay_pages(Comm *comm, Spool *spool, Audience audience, PageFn *deliver, void *context);
