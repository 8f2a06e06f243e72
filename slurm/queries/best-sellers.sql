-- The three products that earn most in each category, with their share of it.
with earned as (
    select products.x1 as category, name, sum(quantity * price) as revenue
    from orders join products using (product_id)
    group by all
)
select category, name, revenue, revenue / sum(revenue) over (partition by category) as share
from earned
qualify rank() over (partition by category order by revenue desc) <= 3
order by category, revenue desc, name;
