/* The table of operators. */
#include <assert.h>

#include "operators/operator.h"

extern const OperatorClass filter_class, build_class, join_class, key_filter_class, explode_class,
    number_class, reorder_class, combine_class, aggregate_class, top_class, map_class, reduce_class,
    concatenate_class, preselect_class, write_class, collect_class;

extern const OperatorClass values_class, project_class, keep_class, reread_class, sort_class, window_class;

extern const OperatorClass mapper_class, combiner_class, reducer_class;

static const OperatorClass *const classes[] = {
    [NODE_VALUES] = &values_class,
    [NODE_PROJECT] = &project_class,
    [NODE_KEEP] = &keep_class,
    [NODE_REREAD] = &reread_class,
    [NODE_UNION] = &reread_class,
    [NODE_FILTER] = &filter_class,
    [NODE_BUILD] = &build_class,
    [NODE_JOIN] = &join_class,
    [NODE_KEY_FILTER] = &key_filter_class,
    [NODE_EXPLODE] = &explode_class,
    [NODE_NUMBER] = &number_class,
    [NODE_REORDER] = &reorder_class,
    [NODE_COMBINE] = &combine_class,
    [NODE_AGGREGATE] = &aggregate_class,
    [NODE_TOP] = &top_class,
    [NODE_SORT] = &sort_class,
    [NODE_WINDOW] = &window_class,
    [NODE_MAP] = &map_class,
    [NODE_REDUCE] = &reduce_class,
    [NODE_MAPPER] = &mapper_class,
    [NODE_COMBINER] = &combiner_class,
    [NODE_REDUCER] = &reducer_class,
    [NODE_WRITE] = &write_class,
    [NODE_COLLECT] = &collect_class,
    [NODE_CONCATENATE] = &concatenate_class,
    [NODE_PRESELECT] = &preselect_class,
};

Operator *operator_new(OperatorContext *context, const Node *node) {
    assert(node->kind < COUNT_OF(classes));
    const OperatorClass *class = classes[node->kind];
    assert(class && class->size >= sizeof(Operator));
    Operator *self = env_alloc(&context->cluster->env, class->size);
    if (self) *self = (Operator){{class->push}, class, context, .node = node};
    return self;
}
