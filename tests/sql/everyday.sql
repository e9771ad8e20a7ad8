-- Each line is a query on `orders` and `customers`.

-- Aggregates
select Region, sum(Qty) / count(*), avg(Qty), avg(Qty * 0.5), sum(Qty * 0.1), sum(Qty) // 5 from orders group by 1 order by 1
select sum(Qty), sum(Qty::double), sum("Unit Price"::int), sum(Qty * OrderID) / 7, sum(Qty * OrderID) // 7, sum(Qty * OrderID) % 7 from orders
select 100.0 * count(Discount) / count(*), count(*) filter (Qty > 5), avg((Qty > 5)::int), sum(Qty > 5) from orders
select sum(Qty), count(Qty), avg(Qty), min(Qty), median(Qty), count_if(Qty > 1), list(Qty), string_agg(Product), mode(Qty), quantile_cont(Qty, 0.5), corr(Qty, Qty), arg_max(Qty, Qty) from orders where OrderID < 0
select Region, quantile_cont("Unit Price" * Qty, 0.37), quantile_disc(Qty, 0.37), quantile(Qty, 0.9), mad(Qty), median(Discount) from orders group by 1 order by 1
select quantile_cont(Qty, [0.25, 0.5, 1]), quantile_disc(Qty, [0, 0.1, 0.75]), quantile_cont(Qty, 0.5) filter (where Qty > 5) from orders
select percentile_cont(0.25) within group (order by Qty), percentile_cont(0.25) within group (order by Qty desc), percentile_disc(0.25) within group (order by Qty desc), mode() within group (order by Product) from orders where Product <> 'Cable'
select median(OrderDate), median(ShippedAt), median(Product), quantile_cont(OrderDate, 0.3), quantile_disc(OrderDate, 0.3), median(Qty * 0.5), quantile_cont(Qty * 0.5, 0.33) from orders
select round(epoch(avg(ShippedAt - OrderDate))), median(ShippedAt - OrderDate), max(ShippedAt - OrderDate), min(ShippedAt - OrderDate), avg(OrderDate), max(OrderDate) - min(OrderDate) from orders
select Region, round(epoch(avg(ShippedAt - OrderDate))), avg(date_diff('day', OrderDate, ShippedAt)) from orders group by 1 order by 2
select mode(Status), mode(CustomerID), entropy(Product), skewness(Qty), kurtosis(Qty), sem(Qty), geomean(Qty + 1), product(Qty + 1) from orders
select variance(Qty), var_samp(Qty), stddev_samp(Qty * 0.5), stddev_pop(Qty), covar_pop(Qty, Discount), covar_samp(Qty, Discount), mean(Qty), fsum(Discount) from orders
select regr_slope(Qty, OrderID), regr_intercept(Qty, OrderID), regr_r2(Qty, OrderID), regr_count(Qty, Discount), regr_avgx(Qty, Discount), regr_avgy(Qty, Discount), regr_sxx(Qty, Discount), regr_sxy(Qty, Discount), regr_syy(Qty, Discount) from orders
select corr(Qty, 1), regr_slope(Qty, 1), regr_r2(1, Qty), regr_r2(Qty, 1) from orders
select CustomerID, corr(Qty, OrderID), stddev(Qty), stddev_pop(Qty), covar_samp(Qty, OrderID) from orders where OrderID < 112 group by 1 order by 1
select Region, arg_max(Discount, OrderID), arg_min(Note, OrderID), min_by(OrderID, ShippedAt), argmax(OrderID, ShippedAt) filter (where Qty < 6) from orders group by 1 order by 1
select Region, first(Discount order by OrderID desc), last(Note order by OrderID), any_value(Discount order by OrderID desc) from orders group by 1 order by 1
select Region, list(Qty order by OrderID), array_agg(distinct Product order by Product), list(Discount order by OrderID)[2], len(list(Note)) from orders group by 1 order by 1
select string_agg(Qty, '+' order by OrderID), group_concat(Note order by OrderID), listagg(distinct Region, '/' order by Region), string_agg(distinct Qty, ',' order by Qty), string_agg("Unit Price", ' ' order by OrderID) from orders
select bool_and(IsVip), bool_or(IsVip), min(IsVip), max(City), sum(IsVip), countif(IsVip), bit_and(CustomerID), bit_or(CustomerID), bit_xor(CustomerID) from customers
select sum(distinct Qty), avg(distinct Qty), count(distinct Discount), median(distinct Qty), count(distinct date_trunc('month', OrderDate)) from orders
select max("Unit Price" / Qty), min((Qty - Qty) / Qty), max((Qty - Qty) / Qty) from orders
select printf('%d of %d', sum(Qty * OrderID), count(*)), format('{:,}', sum(Qty * OrderID)), round(sum(Qty * OrderID), -2) from orders
select Region, Status, grouping(Region, Status), sum(Qty) / 2 from orders group by cube (Region, Status) order by all

-- Windows
select OrderID, Qty / sum(Qty) over (), row_number() over (order by OrderID) / 2, rank() over (order by Qty) - 5, dense_rank() over (order by Qty desc) % 2 from orders order by 1
select OrderID, percent_rank() over w, cume_dist() over w, ntile(5) over (order by OrderID), sum(Qty) over w from orders window w as (order by Qty) order by 1
select OrderID, lag(Qty, 2, 0) over w, lead(Discount, 1, 0.5) over w, lag(Qty, 1, OrderID) over w, lag(Discount ignore nulls) over w, lag(Qty, -1) over w from orders window w as (order by OrderID) order by 1
select OrderID, OrderDate - lag(OrderDate) over w, ShippedAt - lag(ShippedAt) over w, Qty / lag(Qty) over w - 1 from orders window w as (partition by CustomerID order by OrderID) order by 1
select OrderID, first_value(Discount) over w, last_value(Discount ignore nulls) over w, nth_value(Qty, 2) over w, first(Qty) over w, last(Qty) over w, any_value(Discount) over w from orders window w as (partition by Region order by OrderID) order by 1
select OrderID, median(Qty) over w, quantile_cont(Qty, 0.3) over w, quantile_disc(Qty, 0.3) over w, arg_max(OrderID, ShippedAt) over w, count_if(Qty > 5) over w from orders window w as (partition by Region) order by 1
select OrderID, median(Discount) over w, quantile_cont(Discount, 0.3) over w, arg_min(OrderID, ShippedAt) over w, min(Discount) over w, avg(Discount) over w, sum(Discount) over w, count(Discount) over w, stddev(Qty) over w from orders window w as (order by OrderID rows between 2 preceding and 1 following) order by 1
select OrderID, sum(Discount) over w, max(Discount) over w, avg(Discount) over w from orders window w as (order by OrderID rows between 1 preceding and 1 preceding) order by 1
select OrderID, count(*) over (order by ShippedAt range between interval '36 hours' preceding and interval 1 day following), count(*) over (order by "Unit Price" range 5.5 preceding) from orders order by 1
select OrderID, string_agg(Region, '') over (order by OrderID), list(Qty) over (order by OrderID), sum(Qty) filter (where Qty > 5) over (order by OrderID), count(distinct Region) over (order by OrderID) from orders order by 1
select OrderID, sum("Unit Price" * 1e17 * (Qty // 12) + 1) over w, avg("Unit Price" / Qty) over w, stddev(Discount) over w, corr(Qty, OrderID) over w, bool_or(Qty > 9) over w from orders window w as (order by OrderID rows 1 preceding) order by 1
select OrderID, sum(Qty) over (order by OrderDate range 7 preceding), sum(Discount) over (order by OrderID rows between current row and unbounded following), avg(Qty) over (partition by Region order by OrderID rows between 2 following and 3 following) from orders order by 1
select OrderID, row_number() over (order by Discount desc, OrderID), rank() over (order by ShippedAt - OrderDate) from orders order by 1
select Region, sum(Qty) as Qty, rank() over (order by sum(Qty) desc) as place from orders group by 1 qualify place < 3 order by 1

-- Names and aliases
select Qty, Qty, Qty::double, Qty + 1, Qty + 1, 'a', 'A' from orders order by OrderID
select Qty + 1 as a, a * 2 as b, a + b as c from orders where c > 20 order by OrderID
select Qty * 2 as Qty, Qty + 1 as next from orders where Qty > 10 order by OrderID
select Region, sum(Qty) as units, count(*) as n, units / n as mean from orders group by 1 order by mean
select Region, sum(Qty) as Qty from orders group by 1 having sum(Qty) > 65 order by sum(Qty) desc
select Region, sum(Qty) as Qty from orders group by 1 order by max(Qty), sum(Qty) desc
select date_trunc('month', OrderDate) as OrderDate, count(*) from orders group by date_trunc('month', OrderDate) order by date_trunc('month', OrderDate)
select year(OrderDate) as OrderDate, count(*) from orders group by year(OrderDate) order by OrderDate
select strftime(OrderDate, '%m') as m, count(*) from orders where m <> '01' group by m having m > '02' order by m
select -Qty as Qty, OrderID from orders order by Qty + 0, OrderID
select -Qty as Qty, OrderID from orders order by Qty, OrderID
select upper(Product) as Product, Qty as n from orders order by length(Product) desc, Region, 2, n + OrderID limit 20
select Qty * 2 as twice, * from orders o join customers c on o.CustomerID = c.CustomerID order by -twice, OrderID
select -Qty as Qty from orders qualify row_number() over (order by Qty, OrderID) = 1
select x, min(x) over (), max(x) over () from (values (interval 25 hour), (interval 1 day), (interval 2 day)) t(x) order by x
select Region, sum(Qty) as Qty from orders group by 1 having Qty > 65 and max(Qty) > 1 order by 1
select Region, Status, count(*), count(*) filter (where Discount isnull) from orders group by (Region, Status) order by all
select Qty // 5 * 5, count(*) from orders group by Qty // 5 * 5 order by count(*) desc, 1
select case when Qty > 5 then 'big' else 'small' end as size, count(*) from orders group by size order by size
select distinct round("Unit Price") from orders order by round("Unit Price")
select * replace (Qty / 2 as Qty) from orders order by all desc limit 3

-- Tables, joins and subqueries
from customers order by CustomerID
from (from orders where Qty > 10) select OrderID order by 1
select * from (select OrderID from orders order by Qty desc, OrderID) limit 3
with sorted as (select OrderID, Qty from orders order by Qty desc, OrderID) select OrderID from sorted where Qty < 12
select distinct on (CustomerID) CustomerID, OrderID from orders order by CustomerID, OrderID desc
select OrderID from orders order by OrderID offset 2 rows fetch first 3 rows only
select x, x::int, x / 2 from (select 1 as x union all select 2.5 union all select 1e20 where false) order by 1
with t as (select Qty as x from orders union select Discount from orders) select x::int, x::varchar from t order by x
select 0.5 as x union all select "Unit Price" * 1e20 from orders order by 1
select OrderDate from orders union select ShippedAt from orders order by 1
select 1 as x union all select 'a' order by 1
select 1 as a, 2.5 as b union all by name select 3 as b order by a
select Region, sum(Qty) from orders group by 1 union all select 'Total', avg(Qty) from orders order by 1
select Discount from orders except select 0.1 order by 1
select x, y / 2 from (values (1.5, 1), (2, null), (-0.25, 3)) t(x, y) order by 1
select Qty, FullName from orders natural join customers order by OrderID
select * from orders join customers using (CustomerID) order by OrderID
select * from orders o full join customers c using (CustomerID) order by CustomerID, OrderID
select 1, * from orders z left join customers a using (CustomerID) join (select 9 as Qty, 'nine' as word) b using (Qty) order by OrderID
select CustomerID / 2, FullName from orders full join customers using (CustomerID) where Qty is null or Qty > 8 order by all
select count(*) from orders o join customers c on o.OrderDate > c.SignupDate + interval 1 year and o.CustomerID = c.CustomerID
select FullName, (select sum(Qty) / count(*) from orders o where o.CustomerID = c.CustomerID), (select count(*) from orders o where o.CustomerID = c.CustomerID) from customers c order by 1
select FullName, (select count_if(Qty > 5) from orders o where o.CustomerID = c.CustomerID), (select count(*) + 1 from orders o where o.CustomerID = c.CustomerID) from customers c order by 1
select count(*) from orders where Qty > (select quantile_cont(Qty, 0.75) from orders) or 0.25 in (select Discount from orders where Qty > 11)
select count(*) from orders where Qty >= all (select CustomerID from customers) and OrderDate not in (select SignupDate from customers)
select count(*) from orders where ShippedAt > (select max(OrderDate) from orders) - interval 30 day
select range / 2 from range(4) order by 1
select generate_series from generate_series(1, 9, 4) order by 1
select d::date, count(OrderID) from generate_series(date '2031-01-01', date '2031-01-07', interval 1 day) t(d) left join orders on OrderDate = d group by 1 order by 1
select d from range(timestamp '2031-01-01', timestamp '2031-01-02', interval 12 hour) t(d) order by 1
select OrderID, upper(unnest(string_split(Tags, ','))) as tag from orders order by all
select x * 1.5 from unnest([1, 2]) t(x) order by 1
with recursive days(d) as (select date '2031-01-30' union all select d + 1 from days where d < '2031-02-02') select d from days order by 1
with recursive t(n, s) as (select 1, 'a' union all select n + 1, s || n from t where n < 4) select * from t order by 1
describe orders
select column_name, column_type from (describe select Qty / 2 as half, OrderDate from orders)
select column_name, column_type, min, max, count, null_percentage from (summarize orders)
