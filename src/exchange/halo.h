/* The halo of a window call: what a rank must know of the other ranks' rows, because its frames reach them.
 *
 * Where an end of its frames passes, a rank needs each row's value. Those are never more than twice its own
 * rows. Of all other rows it needs only totals, however many they are.
 */
#pragma once

#include "exchange/cluster.h"
#include "local/window_calls.h"

/* `shares` has one for each rank. Fills the borrowed tape, and rewinds the total. */
bool exchange_halo(Cluster *cluster, const RankShare *shares, FrameTotal *total);
