-- The ten regions that spend most on unusually large orders of dear products.
select orders.x1 as region, count(distinct orders.x2) as customers, sum(quantity * price) as revenue
from orders join products using (product_id)
where price > (select avg(price) from products)
  and quantity > (select 1.5 * avg(quantity) from orders usual where usual.product_id = orders.product_id)
group by region
order by revenue desc
limit 10;
