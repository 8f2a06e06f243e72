/* The grammar of queries, and of the lists in options. Precedence is DuckDB's.
 *
 * A keyword reaches the grammar only where it can stand, and is a name anywhere else: see terminals.c. That takes
 * a push parser, which can be asked between tokens, and lookahead correction, which makes its answers exact. */
%require "3.8"
%expect 0
%define api.prefix {sql_}
%define api.pure full
%define api.push-pull push
%define api.token.prefix {T_}
%define api.token.raw
%define api.value.type union
%define api.location.type {Span}
%define parse.error custom
%define parse.lac full
%locations
%parse-param {Parser *p}

%code requires {
#include "syntax/parser.h"

typedef struct {
    const char *name;
    Names columns;
} TableAlias;
}

%code {
#define NEED(succeeded) do { if (!(succeeded)) YYABORT; } while (0)
#define UNSUPPORTED(span, what) do { parser_unsupported(p, span, what); YYABORT; } while (0)
#define NO_LIST ((SyntaxList){})
#define NO_ORDER ((OrderList){})
#define NO_SPAN ((Span){})
#define NO_LIMITS ((Limits){UINT64_MAX, 0})
#define YYLLOC_DEFAULT(span, parts, count) ((span) = span_of_rule(parts, count))

/* The parts count from 1. An empty rule stands at the end of what came before it. */
static Span span_of_rule(const Span *parts, int count) {
    int first = 1;
    while (first <= count && !parts[first].length)
        first++;
    const char *end = span_end(parts[count]);
    return span_between(first <= count ? parts[first].text : end, end);
}

/* Syntax errors go to yyreport_syntax_error(), so this is only called for a full stack. */
static void sql_error(const Span *span, Parser *p, const char *) {
    parser_refuse_nesting(p, *span);
}
}

%token END_OF_TEXT 0
%token START_QUERY START_LIST
%token WORD            /* a name */
%token KEYWORD_AS_NAME /* a name too, but no alias without `as` */
%token NEXT_WORD       /* of a name in an option */
%token QUOTED_NAME STRING NUMBER TYPE LITERAL_TYPE UNIT
%token OPEN "(" CLOSE ")" COMMA "," DOT "." SEMICOLON ";" PLUS "+" MINUS "-" STAR "*" COLONS "::" CONCAT "||"
%token COMPARISON DIVISION POWER
%token ALL "all" AND "and" ANY "any" AS "as" ASC "asc" BETWEEN "between" BY "by" CASE "case" CAST "cast"
%token CROSS "cross" CURRENT "current" DESC "desc" DISTINCT "distinct" ELSE "else" END "end" ESCAPE "escape"
%token EXCEPT "except" EXCLUDE "exclude" EXISTS "exists" EXTRACT "extract" FETCH "fetch" FILTER "filter"
%token FIRST "first" FOLLOWING "following" FOR "for" FROM "from" FULL "full" GROUP "group" HAVING "having"
%token IN "in" INNER "inner" INTERSECT "intersect" INTERVAL "interval" IS "is" ISNULL "isnull" JOIN "join"
%token LATERAL "lateral"
%token LAST "last" LEFT "left" LIKE "like" LIMIT "limit" MATERIALIZED "materialized" NOT "not" NULL "null"
%token NULLS "nulls" OFFSET "offset" ON "on" ONLY "only" OR "or" ORDER "order" OUTER "outer" OVER "over"
%token PARTITION "partition" POSITION "position" PRECEDING "preceding" QUALIFY "qualify" RANGE "range"
%token RIGHT "right" ROWS "rows" SELECT "select" SEMI "semi" ANTI "anti" SIDE "both" SUBSTRING "substring"
%token THEN "then" TRIM "trim" TRUTH "true" TRY_CAST "try_cast" UNBOUNDED "unbounded" UNION "union"
%token USING "using" VALUES "values" WHEN "when" WHERE "where" WINDOW "window" WITH "with"

%left "union" "except"
%left "intersect"
%left "or"
%left "and"
%precedence NEGATION
%left "is" "isnull"
%left COMPARISON
%left "between" "in" "like" "not"
%precedence "escape"
%left "||"
%left "+" "-"
%left "*" DIVISION
%left POWER
%precedence SIGN
%precedence "::"
/* In ((select 1)), both pairs of parentheses belong to the query. */
%precedence SUBQUERY
%precedence ")"

%type <Syntax *> expr arithmetic primary column string number call call_head special_call type
%type <Syntax *> opt_expr opt_else opt_filter opt_where opt_having opt_qualify star amount
%type <SyntaxList> exprs exprs_comma columns cases opt_partition opt_exclude type_parameters
%type <Name> name function
%type <const char *> alias bare_alias trim_side opt_base
%type <bool> opt_not opt_distinct opt_descending opt_nulls_first set_distinct
%type <Item> list_item select_item
%type <ItemList> list_items select_items
%type <OrderItem> order_item
%type <OrderList> order_items opt_order query_order
%type <WindowSyntax *> opt_over window window_keys
%type <WindowList> opt_windows windows
%type <int64_t> bound
%type <uint64_t> limit offset distance
%type <Limits> limits
%type <Names> names opt_names
%type <TableAlias> table_alias
%type <mpjoin_how> join_kind
%type <FromNode *> opt_from tables table joined table_primary table_source parenthesized_join
%type <WithList> with common_tables
%type <Query> opt_group
%type <QueryNode *> query bare_query subquery query_term simple_query values

%%

start
    : START_QUERY query semicolons      { p->query = &$2->query; }
    | START_LIST list_items             { p->items = $2; }
    ;

semicolons: %empty | semicolons ";" ;
opt_comma: %empty | "," ;

list_items
    : list_item                         { $$ = (ItemList){.option = p->option}; NEED(APPEND(p, $$, $1)); }
    | list_items "," list_item          { $$ = $1; NEED(APPEND(p, $$, $3)); }
    ;

list_item
    : expr                              { NEED(make_item(p, @1, $1, nullptr, &$$)); }
    | expr "as" name                    { NEED(make_item(p, @1, $1, $3.word, &$$)); }
    ;

/* ---- Names ---- */

name
    : words                             { $$ = (Name){parser_copy(p, @1), @1, false}; NEED($$.word); }
    | QUOTED_NAME                       { $$ = (Name){parser_unquote(p, @1), @1, true}; NEED($$.word); }
    ;

words: WORD | KEYWORD_AS_NAME | words NEXT_WORD ;

names
    : name                              { $$ = (Names){}; NEED(APPEND(p, $$, $1.word)); }
    | names "," name                    { $$ = $1; NEED(APPEND(p, $$, $3.word)); }
    ;

opt_names
    : %empty                            { $$ = (Names){}; }
    | "(" names ")"                     { $$ = $2; }
    ;

alias
    : "as" name                         { $$ = $2.word; }
    | "as" STRING                       { NEED($$ = parser_unquote(p, @2)); }
    | bare_alias
    ;

bare_alias
    : WORD                              { NEED($$ = parser_copy(p, @1)); }
    | QUOTED_NAME                       { NEED($$ = parser_unquote(p, @1)); }
    ;

column
    : name                              { NEED($$ = make_column(p, $1)); }
    | column "." name                   { NEED($$ = extend_column(p, @$, $1, $3)); }
    ;

columns
    : column                            { $$ = NO_LIST; NEED(APPEND(p, $$, $1)); }
    | columns "," column                { $$ = $1; NEED(APPEND(p, $$, $3)); }
    ;

/* ---- Queries ---- */

query: bare_query | subquery ;

subquery
    : "(" bare_query ")"                { $$ = $2; }
    | "(" subquery ")"                  { $$ = $2; }
    ;

/* Any query but one that is only another in parentheses. */
bare_query
    : simple_query
    | query_term query_order            { NEED($$ = finish_query(p, @$, (WithList){}, $1, $2, NO_LIMITS)); }
    | query_term query_order limits     { NEED($$ = finish_query(p, @$, (WithList){}, $1, $2, $3)); }
    | query_term limits                 { NEED($$ = finish_query(p, @$, (WithList){}, $1, NO_ORDER, $2)); }
    | with query_term                   { NEED($$ = finish_query(p, @$, $1, $2, NO_ORDER, NO_LIMITS)); }
    | with query_term query_order       { NEED($$ = finish_query(p, @$, $1, $2, $3, NO_LIMITS)); }
    | with query_term query_order limits { NEED($$ = finish_query(p, @$, $1, $2, $3, $4)); }
    | with query_term limits            { NEED($$ = finish_query(p, @$, $1, $2, NO_ORDER, $3)); }
    ;

query_term: simple_query | subquery ;

simple_query
    : "select" opt_distinct select_items opt_comma opt_from opt_where opt_group opt_having opt_windows opt_qualify
        {
            Query select = {.span = @$, .is_distinct = $2, .select = $3, .where = $6, .group_by = $7.group_by,
                            .groups_by_all = $7.groups_by_all, .having = $8, .qualify = $10};
            NEED($$ = make_select(p, select, $5, $9));
        }
    | values opt_comma                  { $$ = $1; $$->query.span = @1; }
    | query_term "union" set_distinct query_term
        { NEED($$ = make_set_operation(p, QUERY_UNION, @$, $3, $1, $4)); }
    | query_term "except" set_distinct query_term
        { NEED($$ = make_set_operation(p, QUERY_EXCEPT, @$, $3, $1, $4)); }
    | query_term "intersect" set_distinct query_term
        { NEED($$ = make_set_operation(p, QUERY_INTERSECT, @$, $3, $1, $4)); }
    ;

opt_distinct: %empty { $$ = false; } | "all" { $$ = false; } | "distinct" { $$ = true; } ;
set_distinct: %empty { $$ = true; } | "all" { $$ = false; } | "distinct" { $$ = true; } ;

values
    : "values" "(" exprs_comma ")"      { NEED($$ = add_row(p, nullptr, @3, $3)); }
    | values "," "(" exprs_comma ")"    { NEED($$ = add_row(p, $1, @4, $4)); }
    ;

with: "with" common_tables              { $$ = $2; } ;

common_tables
    : name opt_names "as" materialized subquery
        { $$ = (WithList){}; NEED(add_common_table(p, &$$, $1, $2, $5)); }
    | common_tables "," name opt_names "as" materialized subquery
        { $$ = $1; NEED(add_common_table(p, &$$, $3, $4, $7)); }
    ;

/* Only advice to a planner, which changes no result. */
materialized: %empty | "materialized" | "not" "materialized" ;

select_items
    : select_item                       { $$ = (ItemList){}; NEED(APPEND(p, $$, $1)); }
    | select_items "," select_item      { $$ = $1; NEED(APPEND(p, $$, $3)); }
    ;

select_item
    : expr                              { NEED(make_item(p, @1, $1, nullptr, &$$)); }
    | expr alias                        { NEED(make_item(p, @1, $1, $2, &$$)); }
    | star                              { NEED(make_item(p, @1, $1, nullptr, &$$)); }
    ;

star
    : "*" opt_exclude                   { NEED($$ = make_star(p, @$, nullptr, $2)); }
    | column "." "*" opt_exclude        { NEED($$ = make_star(p, @$, $1, $4)); }
    ;

opt_exclude
    : %empty                            { $$ = NO_LIST; }
    | "exclude" column                  { $$ = NO_LIST; NEED(APPEND(p, $$, $2)); }
    | "exclude" "(" columns opt_comma ")" { $$ = $3; }
    ;

opt_where: %empty { $$ = nullptr; } | "where" expr { $$ = $2; } ;
opt_having: %empty { $$ = nullptr; } | "having" expr { $$ = $2; } ;
opt_qualify: %empty { $$ = nullptr; } | "qualify" expr { $$ = $2; } ;

opt_group
    : %empty                            { $$ = (Query){}; }
    | "group" "by" "all"                { $$ = (Query){.groups_by_all = true}; }
    | "group" "by" exprs_comma          { $$ = (Query){.group_by = $3}; NEED(check_grouping(p, $3)); }
    ;

query_order
    : "order" "by" order_items opt_comma { $$ = $3; }
    | "order" "by" "all" opt_descending opt_nulls_first
        { $$ = NO_ORDER; NEED(APPEND(p, $$, ((OrderItem){nullptr, $4, $5}))); }
    ;

opt_order: %empty { $$ = NO_ORDER; } | "order" "by" order_items { $$ = $3; } ;

order_items
    : order_item                        { $$ = NO_ORDER; NEED(APPEND(p, $$, $1)); }
    | order_items "," order_item        { $$ = $1; NEED(APPEND(p, $$, $3)); }
    ;

order_item: expr opt_descending opt_nulls_first { $$ = (OrderItem){$1, $2, $3}; } ;
opt_descending: %empty { $$ = false; } | "asc" { $$ = false; } | "desc" { $$ = true; } ;
opt_nulls_first: %empty { $$ = false; } | "nulls" "last" { $$ = false; } | "nulls" "first" { $$ = true; } ;

limits
    : limit                             { $$ = (Limits){$1, 0}; }
    | limit offset                      { $$ = (Limits){$1, $2}; }
    | offset                            { $$ = (Limits){UINT64_MAX, $1}; }
    | offset limit                      { $$ = (Limits){$2, $1}; }
    ;

limit
    : "limit" expr                      { NEED(read_count(p, $2, "limit", &$$)); }
    | "limit" "all"                     { $$ = UINT64_MAX; }
    | "fetch" "first" "rows" "only"     { $$ = 1; }
    | "fetch" "first" number "rows" "only" { NEED(read_count(p, $3, "fetch", &$$)); }
    ;

offset
    : "offset" expr                     { NEED(read_count(p, $2, "offset", &$$)); }
    | "offset" expr "rows"              { NEED(read_count(p, $2, "offset", &$$)); }
    ;

/* ---- Tables ---- */

opt_from: %empty { $$ = nullptr; } | "from" tables opt_comma { $$ = $2; } ;

tables
    : table
    | tables "," table                  { NEED($$ = make_join(p, @$, MPJOIN_INNER, $1, $3, nullptr, NO_LIST)); }
    ;

table: table_primary | joined ;

joined
    : table "cross" "join" table_primary { NEED($$ = make_join(p, @$, MPJOIN_INNER, $1, $4, nullptr, NO_LIST)); }
    | table join_kind "join" table_primary "on" expr
        { NEED($$ = make_join(p, @$, $2, $1, $4, $6, NO_LIST)); }
    | table join_kind "join" table_primary "using" "(" columns ")"
        { NEED($$ = make_join(p, @$, $2, $1, $4, nullptr, $7)); }
    ;

join_kind
    : %empty                            { $$ = MPJOIN_INNER; }
    | "inner"                           { $$ = MPJOIN_INNER; }
    | "left" opt_outer                  { $$ = MPJOIN_LEFT; }
    | "right" opt_outer                 { $$ = MPJOIN_RIGHT; }
    | "full" opt_outer                  { $$ = MPJOIN_FULL; }
    | opt_left "semi"                   { $$ = MPJOIN_SEMI; }
    | opt_left "anti"                   { $$ = MPJOIN_ANTI; }
    ;

opt_outer: %empty | "outer" ;
opt_left: %empty | "left" ;

table_primary
    : table_source
    | table_source table_alias          { $$ = $1; $$->from.alias = $2.name; $$->from.columns = $2.columns; }
    | parenthesized_join
    | parenthesized_join alias          { $$ = nullptr; UNSUPPORTED(@2, "an alias for a join"); }
    ;

parenthesized_join
    : "(" joined ")"                    { $$ = $2; }
    | "(" parenthesized_join ")"        { $$ = $2; }
    ;

table_source
    : string                            { NEED($$ = make_table(p, FROM_PATH, @1, $1->word, nullptr)); }
    | name                              { NEED($$ = make_table(p, FROM_NAME, @1, $1.word, nullptr)); }
    | subquery                          { NEED($$ = make_table(p, FROM_QUERY, @1, nullptr, $1)); }
    | "lateral" subquery                { NEED($$ = make_table(p, FROM_QUERY, @2, nullptr, $2)); }
    ;

table_alias: alias opt_names            { $$ = (TableAlias){$1, $2}; } ;

/* ---- Windows ---- */

opt_windows: %empty { $$ = (WindowList){}; } | "window" windows { $$ = $2; } ;

windows
    : name "as" "(" window ")"          { $$ = (WindowList){}; NEED(define_window(p, &$$, $1, $4)); }
    | windows "," name "as" "(" window ")" { $$ = $1; NEED(define_window(p, &$$, $3, $6)); }
    ;

opt_over
    : %empty                            { $$ = nullptr; }
    | "over" "(" window ")"             { $$ = $3; NEED(use_window(p, $$, @3)); }
    | "over" name                       { NEED($$ = make_window(p, $2.word, NO_LIST, NO_ORDER));
                                          NEED(use_window(p, $$, @2)); }
    ;

window
    : window_keys
    | window_keys frame_unit bound      { $$ = $1; NEED(set_frame(p, $$, @3, @2, $3, 0)); }
    | window_keys frame_unit "between" bound "and" bound
        { $$ = $1; NEED(set_frame(p, $$, span_between(@4.text, span_end(@6)), @2, $4, $6)); }
    ;

window_keys: opt_base opt_partition opt_order { NEED($$ = make_window(p, $1, $2, $3)); } ;
opt_base: %empty { $$ = nullptr; } | bare_alias ;
opt_partition: %empty { $$ = NO_LIST; } | "partition" "by" exprs { $$ = $3; } ;
frame_unit: "rows" | "range" ;

bound
    : "unbounded" "preceding"           { $$ = UNBOUNDED_PRECEDING; }
    | "unbounded" "following"           { $$ = UNBOUNDED_FOLLOWING; }
    | "current" "rows"                  { $$ = 0; }
    | distance "preceding"              { $$ = -(int64_t)$1; }
    | distance "following"              { $$ = (int64_t)$1; }
    ;

distance
    : number                            { NEED(read_count(p, $1, "a frame", &$$)); }
    | "interval"                        { $$ = 0; UNSUPPORTED(@1, "a range frame with an offset"); }
    ;

/* ---- Expressions ---- */

/* Counts the nesting that has no parentheses. The rule that holds it counts down again. */
deeper: %empty                          { NEED(parser_descend(p, p->token.span)); } ;

expr
    : primary
    | "+" deeper expr %prec SIGN        { p->nesting--; $$ = $3; }
    | "-" deeper expr %prec SIGN        { p->nesting--; NEED($$ = make_operator(p, @$, "negate", $3, nullptr)); }
    | "not" deeper expr %prec NEGATION  { p->nesting--; NEED($$ = make_operator(p, @$, "not", $3, nullptr)); }
    | expr "::" type                    { NEED($$ = make_cast(p, SYNTAX_CAST, @$, $1, $3)); }
    | expr POWER expr                   { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr "*" expr                     { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr DIVISION expr                { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr "+" expr                     { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr "-" expr                     { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr "||" expr                    { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr COMPARISON expr              { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr "and" expr                   { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr "or" expr                    { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | expr COMPARISON quantifier subquery { NEED($$ = make_quantified(p, @$, $1, @2, @3, $4)); }
    | expr "isnull"
        { NEED($$ = negate_if(p, span_is(@2, "notnull"), make_operator(p, @$, "is null", $1, nullptr))); }
    | expr "not" "null"                 { NEED($$ = negate_if(p, true, make_operator(p, @$, "is null", $1, nullptr))); }
    | expr "is" opt_not "null"          { NEED($$ = negate_if(p, $3, make_operator(p, @$, "is null", $1, nullptr))); }
    | expr "is" opt_not "true"          { NEED($$ = make_truth_test(p, @$, $1, @4, $3)); }
    | expr "is" opt_not "distinct" "from" expr %prec "is"
        { NEED($$ = negate_if(p, $3, make_operator(p, @$, "is distinct from", $1, $6))); }
    | expr "between" arithmetic "and" expr %prec "between"
        { NEED($$ = make_fixed(p, SYNTAX_CALL, @$, "between", $1, $3, $5)); }
    | expr "not" "between" arithmetic "and" expr %prec "between"
        { NEED($$ = negate_if(p, true, make_fixed(p, SYNTAX_CALL, @$, "between", $1, $4, $6))); }
    | expr "like" expr                  { NEED($$ = make_like(p, @$, @2, $1, $3, nullptr)); }
    | expr "like" expr "escape" expr %prec "like" { NEED($$ = make_like(p, @$, @2, $1, $3, $5)); }
    | expr "not" "like" expr            { NEED($$ = negate_if(p, true, make_like(p, @$, @3, $1, $4, nullptr))); }
    | expr "not" "like" expr "escape" expr %prec "like"
        { NEED($$ = negate_if(p, true, make_like(p, @$, @3, $1, $4, $6))); }
    | expr "in" "(" exprs_comma ")"     { NEED($$ = make_in_list(p, @$, $1, $4)); }
    | expr "not" "in" "(" exprs_comma ")" { NEED($$ = negate_if(p, true, make_in_list(p, @$, $1, $5))); }
    | expr "in" subquery                { NEED($$ = make_subquery(p, SYNTAX_IN_QUERY, @$, $1, $3)); }
    | expr "not" "in" subquery
        { NEED($$ = negate_if(p, true, make_subquery(p, SYNTAX_IN_QUERY, @$, $1, $4))); }
    ;

/* For the places where an `and` or an `in` ends the operand. */
arithmetic
    : primary
    | "+" deeper arithmetic %prec SIGN  { p->nesting--; $$ = $3; }
    | "-" deeper arithmetic %prec SIGN  { p->nesting--; NEED($$ = make_operator(p, @$, "negate", $3, nullptr)); }
    | arithmetic "::" type              { NEED($$ = make_cast(p, SYNTAX_CAST, @$, $1, $3)); }
    | arithmetic POWER arithmetic       { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | arithmetic "*" arithmetic         { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | arithmetic DIVISION arithmetic    { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | arithmetic "+" arithmetic         { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | arithmetic "-" arithmetic         { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    | arithmetic "||" arithmetic        { NEED($$ = make_infix(p, @$, @2, $1, $3)); }
    ;

quantifier: "any" | "all" ;
opt_not: %empty { $$ = false; } | "not" { $$ = true; } ;
opt_expr: %empty { $$ = nullptr; } | expr ;

exprs
    : expr                              { $$ = NO_LIST; NEED(APPEND(p, $$, $1)); }
    | exprs "," expr                    { $$ = $1; NEED(APPEND(p, $$, $3)); }
    ;

exprs_comma: exprs opt_comma            { $$ = $1; } ;

primary
    : column
    | number
    | string
    | call
    | special_call
    | "(" expr ")"                      { $$ = $2; $$->is_parenthesized = true; }
    | subquery %prec SUBQUERY           { NEED($$ = make_subquery(p, SYNTAX_SUBQUERY, @$, nullptr, $1)); }
    | "exists" subquery                 { NEED($$ = make_subquery(p, SYNTAX_EXISTS, @$, nullptr, $2)); }
    | "case" deeper opt_expr cases opt_else "end" { p->nesting--; NEED($$ = make_case(p, @$, $3, $4, $5)); }
    | LITERAL_TYPE string               { NEED($$ = make_type(p, @1, NO_LIST));
                                          NEED($$ = make_cast(p, SYNTAX_CAST, @$, $2, $$)); }
    | "interval" string                 { NEED($$ = make_interval(p, @$, $2, NO_SPAN)); }
    | "interval" amount UNIT opt_precision { NEED($$ = make_interval(p, @$, $2, @3)); }
    ;

number: NUMBER                          { NEED($$ = make_leaf(p, SYNTAX_NUMBER, @1, parser_copy(p, @1))); } ;
string: STRING                          { NEED($$ = make_leaf(p, SYNTAX_STRING, @1, parser_unquote(p, @1))); } ;

amount
    : number
    | string
    | "-" number                        { NEED($$ = make_operator(p, @$, "negate", $2, nullptr)); }
    | "(" expr ")"                      { $$ = $2; $$->is_parenthesized = true; }
    ;

/* The most digits that the amount may have, as in TPC-H. It changes no value. */
opt_precision: %empty | "(" NUMBER ")" ;

cases
    : "when" expr "then" expr           { $$ = NO_LIST; NEED(APPEND(p, $$, $2)); NEED(APPEND(p, $$, $4)); }
    | cases "when" expr "then" expr     { $$ = $1; NEED(APPEND(p, $$, $3)); NEED(APPEND(p, $$, $5)); }
    ;

opt_else: %empty { $$ = nullptr; } | "else" expr { $$ = $2; } ;

type
    : TYPE                              { NEED($$ = make_type(p, @1, NO_LIST)); }
    | TYPE "(" type_parameters ")"      { NEED($$ = make_type(p, @1, $3)); }
    ;

type_parameters
    : number                            { $$ = NO_LIST; NEED(APPEND(p, $$, $1)); }
    | number "," number                 { $$ = NO_LIST; NEED(APPEND(p, $$, $1)); NEED(APPEND(p, $$, $3)); }
    ;

call: call_head opt_filter opt_over     { NEED($$ = finish_call(p, @$, $1, $2, $3)); } ;

function: name "("                      { $$ = $1; NEED(check_function(p, $1)); } ;

call_head
    : function ")"                      { NEED($$ = make_call(p, $1, NO_LIST, false, NO_ORDER)); }
    | function "*" ")"                  { NEED($$ = make_star_call(p, $1, @2)); }
    | function "all" "*" ")"            { NEED($$ = make_star_call(p, $1, @3)); }
    | function exprs opt_order ")"      { NEED($$ = make_call(p, $1, $2, false, $3)); }
    | function "all" exprs opt_order ")" { NEED($$ = make_call(p, $1, $3, false, $4)); }
    | function "distinct" exprs opt_order ")" { NEED($$ = make_call(p, $1, $3, true, $4)); }
    ;

opt_filter
    : %empty                            { $$ = nullptr; }
    | "filter" "(" "where" expr ")"     { $$ = $4; }
    | "filter" "(" expr ")"             { $$ = $3; }
    ;

special_call
    : "cast" "(" expr "as" type ")"     { NEED($$ = make_cast(p, SYNTAX_CAST, @$, $3, $5)); }
    | "try_cast" "(" expr "as" type ")" { NEED($$ = make_cast(p, SYNTAX_TRY_CAST, @$, $3, $5)); }
    | "extract" "(" name "from" expr ")" { NEED($$ = make_extract(p, @$, $3.word, $5)); }
    | "extract" "(" string "from" expr ")" { NEED($$ = make_extract(p, @$, $3->word, $5)); }
    | "position" "(" arithmetic "in" expr ")" { NEED($$ = make_operator(p, @$, "strpos", $5, $3)); }
    | "substring" "(" exprs ")"         { NEED($$ = make_node(p, SYNTAX_CALL, @$, "substring", $3)); }
    | "substring" "(" expr "from" expr ")" { NEED($$ = make_operator(p, @$, "substring", $3, $5)); }
    | "substring" "(" expr "from" expr "for" expr ")"
        { NEED($$ = make_fixed(p, SYNTAX_CALL, @$, "substring", $3, $5, $7)); }
    | "substring" "(" expr "for" expr ")"
        { NEED($$ = make_leaf(p, SYNTAX_NUMBER, @4, "1"));
          NEED($$ = make_fixed(p, SYNTAX_CALL, @$, "substring", $3, $$, $5)); }
    | "trim" "(" trim_side exprs ")"    { NEED($$ = make_node(p, SYNTAX_CALL, @$, $3, $4)); }
    | "trim" "(" trim_side opt_expr "from" expr ")" { NEED($$ = make_operator(p, @$, $3, $6, $4)); }
    ;

trim_side
    : %empty                            { $$ = "trim"; }
    | "both"                            { $$ = span_is(@1, "leading") ? "ltrim" : span_is(@1, "both") ? "trim" : "rtrim"; }
    ;

%%

static_assert(YYNTOKENS <= MAX_TERMINALS, "a TerminalSet holds every terminal");

static TerminalSet set_of(const yysymbol_kind_t *terminals, int count) {
    TerminalSet set = {};
    for (int i = 0; i < count; i++)
        set.has[terminals[i]] = true;
    return set;
}

TerminalSet grammar_expected(const Parser *parser) {
    yysymbol_kind_t terminals[YYNTOKENS];
    return set_of(terminals, yypstate_expected_tokens(parser->state, terminals, YYNTOKENS));
}

static const char *terminal_name(int terminal) {
    return yysymbol_name((yysymbol_kind_t)terminal);
}

static int yyreport_syntax_error(const yypcontext_t *context, Parser *p) {
    yysymbol_kind_t terminals[YYNTOKENS];
    TerminalSet expected = set_of(terminals, yypcontext_expected_tokens(context, terminals, YYNTOKENS));
    expected.name = terminal_name;
    parser_refuse_token(p, &expected);
    return 0;
}
