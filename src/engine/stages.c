#include "engine/stages.h"

#include "base/list.h"

/* ---- Connecting the operators ---- */

/* Gives each frame to several operators. */
typedef struct {
    Consumer base;
    size_t count;
    Consumer *targets[];
} Tee;

static bool tee_push(Consumer *self, Frame *frame) {
    Tee *tee = (Tee *)self;
    for (size_t i = 0; i < tee->count; i++)
        TRY(consumer_push(tee->targets[i], frame));
    return true;
}

typedef enum : uint8_t { UNVISITED, VISITING, SCHEDULED } Visit;

typedef struct {
    OperatorContext *context;
    const Plan *plan;
    Env *env;
    Nodes *consumers; /* by node */
    Visit *visits;    /* by a stage's source */
    Stages *stages;
} Builder;

static Operator *operator_of(const Builder *builder, const Node *node) {
    return builder->context->operators[node->index];
}

/* NULL if nothing takes the node's rows, or on failure. */
static Consumer *consumer_of(const Builder *builder, const Node *node) {
    const Nodes *consumers = &builder->consumers[node->index];
    if (consumers->count <= 1)
        return consumers->count ? &operator_of(builder, consumers->items[0])->consumer : nullptr;
    Tee *tee = env_alloc(builder->env, sizeof *tee + consumers->count * sizeof(Consumer *));
    if (!tee) return nullptr;
    tee->base.push = tee_push;
    for (; tee->count < consumers->count; tee->count++)
        tee->targets[tee->count] = &operator_of(builder, consumers->items[tee->count])->consumer;
    return &tee->base;
}

static bool create_operators(Builder *builder) {
    const Plan *plan = builder->plan;
    for (size_t i = 0; i < plan->nodes.count; i++) {
        Node *node = plan->nodes.items[i];
        if (node->kind == NODE_SCAN) continue;
        builder->context->operators[i] = operator_new(builder->context, node);
        TRY(operator_of(builder, node));
        if (operator_of(builder, node)->class->push)
            TRY(nodes_add(builder->env, &builder->consumers[node->input->index], node));
    }
    for (size_t i = 0; i < plan->nodes.count; i++)
        if (builder->context->operators[i])
            builder->context->operators[i]->next = consumer_of(builder, plan->nodes.items[i]);
    return !env_failed(builder->env);
}

/* ---- Cutting and ordering ---- */

static bool is_source(const Builder *builder, const Node *node) {
    return node->kind == NODE_SCAN || operator_of(builder, node)->class->produce;
}

static const Node *source_before(const Builder *builder, const Node *node) {
    do
        node = node->input;
    while (!is_source(builder, node));
    return node;
}

/* Any operator may add an origin to the frames that pass it. */
static bool check_length(const Builder *builder, const Node *node) {
    size_t origins = 1;
    for (; !is_source(builder, node); node = node->input)
        origins += node->build || node->columns.count;
    if (origins <= MAX_ORIGINS) return true;
    return env_refuse(builder->env, "the query is too long: its rows pass more than %d joins and subqueries",
                      MAX_ORIGINS / 2);
}

static bool gather_operators(const Builder *builder, const Node *node, Stage *stage) {
    const Nodes *consumers = &builder->consumers[node->index];
    for (size_t i = 0; i < consumers->count; i++) {
        TRY(LIST_APPEND(builder->env, stage->operators, stage->count,
                        operator_of(builder, consumers->items[i])));
        stage->can_fail |= node_can_fail(consumers->items[i]);
        if (!is_source(builder, consumers->items[i]))
            TRY(check_length(builder, consumers->items[i]) &&
                gather_operators(builder, consumers->items[i], stage));
    }
    return true;
}

static bool count_rows(Consumer *self, Frame *frame) {
    Stage *stage = (Stage *)self;
    stage->figures.rows += frame->count;
    return consumer_push(stage->next, frame);
}

static bool list_inputs(const Builder *builder, Stage *stage) {
    Node *source = builder->plan->nodes.items[stage->source->index];
    for (size_t i = 0; i < stage->count; i++) {
        Node *build = stage->operators[i]->node->build;
        if (build) TRY(nodes_add(builder->env, &stage->inputs, build));
    }
    for (size_t i = 0; i < source->kept.count; i++)
        TRY(nodes_add(builder->env, &stage->inputs, source->kept.items[i]));
    if (source->input && !source->kept.count) TRY(nodes_add(builder->env, &stage->inputs, source));
    return true;
}

static void append_stage(const Builder *builder, const Stage *draft) {
    Stages *stages = builder->stages;
    Stage *stage = &stages->items[stages->count];
    *stage = *draft;
    stage->index = stages->count++;
    for (size_t i = 0; i < stage->count; i++)
        stages->by_node[stage->operators[i]->node->index] = stage->index;
    if (stage->source->kind != NODE_SCAN) operator_of(builder, stage->source)->next = &stage->head;
}

/* The right sides of its joins come first, so that its own source does not wait in memory meanwhile. */
static bool schedule(Builder *builder, const Node *source, bool feeds_join) {
    Visit *visit = &builder->visits[source->index];
    if (*visit == SCHEDULED) return true;
    if (*visit == VISITING)
        return env_fail(builder->env, "internal error: a stage feeds both sides of a join");
    *visit = VISITING;
    Stage stage = {.head = {count_rows},
                   .next = consumer_of(builder, source),
                   .source = source,
                   .feeds_join = feeds_join};
    TRY(stage.next && gather_operators(builder, source, &stage) && list_inputs(builder, &stage));
    for (size_t i = 0; i < stage.count; i++) {
        const Node *build = node_awaits(stage.operators[i]->node);
        if (build) TRY(schedule(builder, source_before(builder, build), true));
    }
    for (size_t i = 0; i < stage.inputs.count; i++)
        TRY(schedule(builder, source_before(builder, stage.inputs.items[i]), feeds_join));
    *visit = SCHEDULED;
    append_stage(builder, &stage);
    return true;
}

static bool holds_memory(const Operator *member) {
    return member->class->holds_memory && member->class->holds_memory(member->node);
}

static bool reader_holds_memory(const Builder *builder, const Node *source) {
    return source->kind == NODE_SCAN &&
           builder->context->progress[source->scan.table].table->format->spill_to;
}

/* A sink holds its memory until the stage that it is the source of has ended. */
static void count_memory_users(const Builder *builder) {
    unsigned waiting = 0;
    for (Stage *stage = builder->stages->items; stage < builder->stages->items + builder->stages->count;
         stage++) {
        stage->memory_users = waiting + reader_holds_memory(builder, stage->source);
        for (size_t i = 0; i < stage->count; i++) {
            const Operator *member = stage->operators[i];
            stage->memory_users += holds_memory(member);
            waiting += holds_memory(member) && member->class->produce;
        }
        if (stage->source->kind != NODE_SCAN) waiting -= holds_memory(operator_of(builder, stage->source));
    }
}

bool stages_build(OperatorContext *context, const Plan *plan, Stages *stages) {
    Env *env = &context->cluster->env;
    size_t count = plan->nodes.count;
    *stages = (Stages){.items = env_alloc(env, count * sizeof(Stage)),
                       .by_node = env_alloc(env, count * sizeof(size_t))};
    context->operators = env_alloc(env, count * sizeof(Operator *));
    Builder builder = {context, plan, env, env_alloc(env, count * sizeof(Nodes)), env_alloc(env, count),
                       stages};
    TRY(stages->items && stages->by_node && context->operators && builder.consumers && builder.visits);
    TRY(create_operators(&builder));
    for (size_t i = 0; i < plan->roots.count; i++)
        TRY(schedule(&builder, source_before(&builder, plan->roots.items[i]), false));
    count_memory_users(&builder);
    return true;
}

bool stage_writes(const Stage *stage) {
    for (size_t i = 0; i < stage->count; i++)
        if (stage->operators[i]->class->writes) return true;
    return false;
}

bool stage_can_be_saved(const Stage *stage) {
    for (size_t i = 0; i < stage->count; i++)
        if (is_sink(stage->operators[i]) && !stage->operators[i]->class->save) return false;
    return true;
}
