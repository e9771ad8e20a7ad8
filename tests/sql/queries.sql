select count(*), count(shop), sum(units), min(day), max(price) from sales;
select * from sales where price > 990 and kind = 'ñ' order by id;
select kind, avg(price), stddev(price), corr(price, units) from sales group by 1 order by 1;
select shop, median(price), count(distinct units), count(distinct kind) from sales group by 1 order by 1;
select median(units) from sales where id < 2;
select count(distinct shop) from sales;
select distinct kind, units from sales order by 1, 2;
select id, price from sales order by price desc, id limit 7 offset 3;
select id from sales order by units desc, id limit 5;
select count(*) from (select id from sales limit 5000);
select count(*) from (select id from sales where units > 1 limit 5000 offset 10);
select sum(price), count(*) from sales where id < 0;
select town, count(*), sum(price) from sales join shops using (shop) group by 1 order by 1;
select town, count(*) from sales left join shops using (shop) group by 1 order by 1;
select s.shop, count(id) from shops s left join sales using (shop) group by 1 order by 1;
select count(*), count(id), count(town) from sales full join shops using (shop);
select shop from shops s where not exists (select 1 from sales where shop = s.shop) order by 1;
select count(*) from sales where shop in (select shop from shops where town = 'town 3');
select count(*) from sales where shop not in (select shop from shops);
select count(*) from shops where shop not in (select shop from sales);
select count(*) from sales a join sales b on a.id = b.id + 1 where a.kind = b.kind;
select count(*) from sales where price > (select avg(price) from sales where units > (select min(units) from sales));
select count(*) from sales s where price > (select avg(price) from sales where shop = s.shop);
select id, sum(price) over (partition by kind order by id) from sales order by id desc limit 9;
select kind, id from sales qualify row_number() over (partition by kind order by price, id) = 1 order by 1;
with months as (select extract(month from day) as m, sum(units) as n from sales group by 1)
select a.m, a.n - b.n from months a join months b on a.m = b.m + 1 order by 1;
with recursive up(n) as (select 1 union all select n + 1 from up where n < 5)
select n, count(*) from up join sales on units = n group by 1 order by 1;
select kind, units, count(*) from sales where units < 2 group by rollup (kind, units) order by 1, 2;
select shop from sales except select shop from shops order by 1;
select count(*) from (select shop from sales union all select shop from shops);
select kind, count(*) filter (where units > 4), string_agg(cast(id as text), ' ' order by id)
from sales where price > 995 group by 1 having count(*) > 1 order by 1;
select first_value(id) over (order by price, id), count(*) over () from sales limit 1;
select count(*) from sales cross join (select max(shop) as top from shops) where shop < top - 20;
with t as (select shop, sum(units) as n from sales group by 1)
select count(*), sum(a.n * b.n) from t a join t b on a.shop = b.shop + 1 where a.n > 3;
select count(*) from sales a join shops b on a.units > b.shop;
select kind, max(price) from sales group by 1 order by 2 desc, 1 limit 2;
select avg(units), stddev(units), sum(units + 1), max(units + 1) from sales;
select count(*) from sales where units + 1 > 7 or units + 1 < 2;
select shop, count(id), count(town) from sales full join shops using (shop) group by shop order by shop;
select shop, town from sales right join shops using (shop) where shop > 47 order by shop desc;
select town from sales full join shops using (shop) where id is null order by shop;
select count(shop), sum(shop) from (select * from shops left join sales using (shop));
select count(shop), sum(shop) from (select * from sales full join shops using (shop));
select sum(shop) from shops z left join sales a using (shop) left join shops b using (shop);
select count(*) from sales join shops using (shop) where shop = 7;
select sum(shop), count(*) from (select 1 as one) o cross join shops full join sales using (shop);
select count(*) from shops right join sales using (shop) where shop in (select shop from shops);
with recursive hop(name, n) as (select 'b', 0 union all select kind, n + 1 from hop join sales on id = n where n < 3)
select * from hop order by n;
select id, cluster, sort, top, view, from (select id, shop as cluster, units as sort, kind as top, day as view from sales) order by id limit 5;
