-- For each month, the median of how much more a customer spent than in their previous one.
with monthly as (
    select orders.x2 as customer, month(date) as month, sum(quantity * price) as spent
    from orders join products using (product_id)
    group by all
), changes as (
    select month, spent - lag(spent) over (partition by customer order by month) as change from monthly
)
select month, count(change) as customers, median(change) as median_change
from changes
group by month
order by month;
