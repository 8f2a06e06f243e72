/* sales: revenue per product, from a table of orders and a table of products. */
#include "job.h"

static const mpjoin_role order_roles[] = {
    {.name = "product_id", .headers = "product_id,pid,pro_id,sku"},
    {.name = "quantity", .headers = "quantity,qty", .required = true},
    {.name = "price", .headers = "price,unit_price"},
    {0},
};

static const mpjoin_role product_roles[] = {
    {.name = "product_id", .headers = "product_id,pid,pro_id,id,sku"},
    {.name = "name", .headers = "name,product_name,pname"},
    {.name = "price",
     .headers = "price,unit_price",
     .required = true,
     .advice = "say which price counts: --revenue 'quantity * orders.price' or "
               "--revenue 'quantity * products.price'"},
    {0},
};

static const mpjoin_layout order_layouts[] = {
    {.columns = "order_id,date,product_id,quantity", .date = "date"},
    {.columns = "order_id,product_id,quantity"},
    {0},
};

static const mpjoin_layout product_layouts[] = {{.columns = "product_id,name,price"}, {0}};

static bool build(Request *request) {
    if (request->path_count != 0 && request->path_count != 2)
        return job_refuse(request, "sales takes two paths, ORDERS and PRODUCTS, but got %zu",
                          request->path_count);
    const char *orders = request->path_count ? request->paths[0] : "order.txt";
    const char *products = request->path_count ? request->paths[1] : "product.txt";

    mpjoin_plan *plan = &request->plan;
    plan->input = (mpjoin_table){.roles = order_roles, .layouts = order_layouts};
    request->joins[plan->join_count++] = (mpjoin_join){
        .table = {.roles = product_roles, .layouts = product_layouts},
        .on = request->on ? request->on : "product_id",
        .how = MPJOIN_LOOKUP,
    };
    if (!plan->by) plan->by = "name";
    plan->aggregates =
        job_print(request, "sum(%s) as revenue", request->revenue ? request->revenue : "quantity * price");
    plan->exact_floats = true;
    plan->preview = request->quiet ? 0 : 10;
    return plan->aggregates && job_set_table(request, &plan->input, "orders", orders) &&
           job_set_table(request, &request->joins[0].table, "products", products);
}

const Job sales_job = {
    .name = "sales",
    .operands = "[ORDERS PRODUCTS]",
    .summary = "total the revenue of each product",
    .description = "Looks up each order's product and totals quantity * price per product name. The paths "
                   "default to order.txt and product.txt, and the tables are named orders and products. "
                   "Columns are found by their headers. Without a header, orders are 'order_id date "
                   "product_id quantity' (the date may be absent) and products are 'product_id name price'.",
    .options =
        (const JobOption[]){
            {"by", "what to total by (default: name)"},
            {"where", "keep only the orders for which this holds"},
            {"on", "the key: NAME or ORDERS_COLUMN=PRODUCTS_COLUMN (default: product_id)"},
            {"revenue", "what one order earns (default: quantity * price)"},
            {"unmatched", "what to do with an order of an unknown product (default: stop)"},
            {0},
        },
    .groups = TOTAL_JOB_OPTIONS,
    .examples =
        (const Example[]){
            {"The three products that earned most", "mpjoin sales order.txt product.txt --top 3"},
            {"The best product of each month",
             "mpjoin sales order.txt product.txt --by 'year_month(date) as month, name' --top 1 --per month"},
            {"All totals and the top ten from one pass, on 16 ranks",
             "mpirun -np 16 mpjoin sales order.txt product.txt -o all.csv --top 10 --top-output top.csv"},
            {0},
        },
    .build = build,
};
