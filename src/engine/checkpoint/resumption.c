#include "engine/checkpoint/resumption.h"

#include "base/hash.h"

/* ---- Signatures. Nothing in them may depend on the ranks, the strategy or the memory. ---- */

static uint64_t sign_exprs(uint64_t hash, const Exprs *exprs) {
    for (size_t i = 0; i < exprs->count; i++)
        HASH_STEP(hash, exprs->items[i]->signature, i);
    return hash;
}

/* What a node's own signature leaves out, since version 2 of the checkpoints has stored those. */
static uint64_t sign_settings(uint64_t hash, const Node *node) {
    if (node->kind == NODE_TOP) HASH_STEP(hash, node->top.count, node->top.ascending);
    if (node->kind != NODE_JOIN) return hash;
    const JoinPlan *join = node->join;
    HASH_STEP(hash, join->how, join->residual ? join->residual->signature : 0);
    HASH_STEP(hash, join->filters_right, join->takes_one_partner);
    return hash;
}

void sign_stages(const Stages *stages, SavedStage *saved) {
    for (const Stage *stage = stages->items; stage < stages->items + stages->count; stage++) {
        uint64_t hash = stage->source->index;
        for (size_t i = 0; i < stage->inputs.count; i++)
            HASH_STEP(hash, saved[stage_input(stages, stage, i)].signature, i);
        for (size_t i = 0; i < stage->count; i++) {
            const Node *node = stage->operators[i]->node;
            hash = sign_settings(hash, node);
            if (!is_sink(stage->operators[i])) continue;
            HASH_STEP(hash, node->signature, 0);
            hash = sign_exprs(hash, &node->carried);
        }
        saved[stage->index].signature = hash;
    }
}

/* ---- From the outputs back to the scans ---- */

/* The earliest heir is restored before any stage is saved that comes after the skipped one. */
void plan_resumption(const Stages *stages, const SavedStage *saved, Resumption *resumptions) {
    for (size_t i = 0; i < stages->count; i++)
        resumptions[i] = (Resumption){stage_writes(&stages->items[i]) ? STAGE_RUN : STAGE_SKIPPED, SIZE_MAX};
    for (size_t i = stages->count; i-- > 0;) {
        Resumption own = resumptions[i];
        if (own.treatment == STAGE_RUN && saved[i].is_finished)
            own = resumptions[i] = (Resumption){STAGE_RESTORED, i};
        for (size_t k = 0; k < stages->items[i].inputs.count; k++) {
            Resumption *input = &resumptions[stage_input(stages, &stages->items[i], k)];
            if (own.treatment == STAGE_RUN)
                input->treatment = STAGE_RUN;
            else
                input->heir = min_size(input->heir, own.heir);
        }
    }
}
