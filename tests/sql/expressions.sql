-- Each line is an expression, with the table that it reads if it reads one.

-- Arithmetic
7 / 2
-7 / 2
1 / 0
-1 / 0
0 / 0
1.0 / 0
1.5::double % 0
7.5 // 2
7 // -2
1.5 / 2
1::float / 3
-7 % 3
-7.5 % 2
1.5 * 2.25
1.5 + 1
0.1 + 0.2 = 0.3
0.1e0 + 0.2 = 0.3
1e3
1_000 + 1
.5 + 1.
1.5::float + 1.5
1e308 * 10
null + 1
null / 2
1.5 * null
-(-3)
2147483647::bigint + 1
1 | 2 & 4
1 << 2 + 1
-8 >> 1
xor(5, 3)
mod(-7, 3)
fmod(-7, 3)
fdiv(-7, 2)
0 / 0 > 1e300
3.141592653589793238462643383279502884197169399 * 2
1e20 + 0.5
1e20 > 0.5
1e-20 > 0.0
Qty / 3 from orders
Qty * 0.1 = 0.3 from orders
Qty * 1.1 from orders
Qty % 2.5 from orders
"Unit Price" / Qty from orders
Discount / (Qty - Qty) from orders
(Qty - Qty) / Qty > 0.5 from orders
Qty::int * 100000::int * 1000 from orders
"Unit Price" * 1.21 from orders
"Unit Price" // 2 from orders
-Qty from orders
Qty > 2.5 from orders
Qty = 2.0 from orders
"Unit Price" = 19.99 from orders
Discount in (0.1, 0.25) from orders
Discount between 0.05 and 0.1 from orders
Qty not in (1, 2.5, null) from orders
Qty in ('2', '3') from orders
Qty > '2.5' from orders

-- Numbers
round(2.675::double, 2)
round(1.005::double, 2)
round(0.125::double, 2)
round(-2.5::double)
round(2.675, 2)
round(-2.5)
round(15, -1)
round(-15, -1)
round(1234.5, -2)
round(1250::double, -2)
round(5)
round(1.5, 5)
round(1e300, 20)
round(null)
round(1.5, null)
round_even(2.5, 0)
round_even(0.125::double, 2)
floor(5)
floor(-2.5)
ceil(2.1)
ceiling(-0.5::double)
trunc(2.567, 2)
trunc(-2.567::double, 1)
trunc(5)
sign(-2.5)
sign(0)
abs(-2.5)
abs(-3)
sqrt(2)
sqrt(-1)
cbrt(27)
ln(0)
ln(2.5)
log(2, 8)
log(1000)
log10(0.01)
log2(10)
power(2, -1)
pow(0, -1)
power(10, 20)
power(1.5, 2)
exp(1)
exp(1000)
pi()
sin(1)
cos(0.5)
tan(1)
cot(1)
asin(0.5)
acos(0.5)
atan(1)
atan2(1, 2)
sinh(1)
cosh(0.5)
tanh(1)
asinh(1)
acosh(2)
atanh(0.5)
degrees(pi())
radians(180)
gcd(-4, 6)
lcm(4, 6)
factorial(10)
even(2.5)
even(-2.1)
isnan(0 / 0)
isinf(1 / 0)
isfinite(1.5)
round("Unit Price" * Qty * 0.21, 2) from orders
round("Unit Price" / 2, 2) from orders
round(Qty / 8, 2) from orders
round(Qty * 0.125, 2) from orders
round("Unit Price", Qty::int % 3) from orders
floor(Qty / 5) * 5 from orders
ceil("Unit Price") from orders
round(OrderID, -1) from orders

-- Casts
2.5::int
2.5::double::int
3.5::double::int
(-2.5)::int
cast(19.99 * 100 as bigint)
'2.5'::int
' 12 '::int
'1e2'::int
'1_000'::int
'0x1F'::int
'+5'::int
'12.'::int
'.5'::int
try_cast('' as int)
try_cast('12 €' as int)
try_cast('1,000' as int)
try_cast(300 as tinyint)
try_cast('3000000000' as int)
try_cast(1e30 as bigint)
try_cast('nan' as int)
1.005::double::decimal(5, 2)
2.675::double::decimal(5, 2)
2.345::decimal(5, 2)
1.23456::decimal
'1.2355'::decimal(5, 3)
try_cast('12345' as decimal(4, 1))
' 1.5 '::double
'inf'::double
'1e3'::decimal(9, 2)
'y'::boolean
'FALSE'::boolean
try_cast('on' as boolean)
2::boolean
true::varchar
true::int
true::double
1::hugeint
1e15::varchar
1e16::varchar
1.5e-5::varchar
0.0001::double::varchar
(1 / 0)::varchar
0.1::float::varchar
0.50::varchar
(-0.5)::varchar
[1, 2, null]::varchar
['a', 'b c', 'a,b', '', 'it''s', 'null']::varchar
{'a': 1, 'b': 'x'}::varchar
['1', '2']::int[]
null::int
typeof(1.5)
typeof(1 / 2)
typeof(date '2031-01-01' + interval 1 day)
'2031/01/05'::date
'2031-01-05 10:00'::date
try_cast('20310105' as date)
try_cast('05/01/2031' as date)
try_cast('2031-02-30' as date)
try_cast('2031-01' as date)
try_cast('2031-01-05 x' as date)
'2031-01-05T23:00:00-05:00'::date
'2031-01-05 10:00'::timestamp
'2031-01-05'::datetime
'2031-01-05T10:00:00+02'::timestamp
'2031-01-05T10:00:00+02'::timestamptz
'2031-01-05T10:00:00Z'::timestamp
'2031-01-05 10:00:00 Europe/Madrid'::timestamptz
'2031-1-5 1:2:3.45'::timestamp
'2031-01-05 24:00:00'::timestamp
'10:30'::time
'1:2:3.5'::time
timestamp '1661-01-05 10:00'
date '1661-01-05'::timestamp
timestamp '1969-12-31 23:00'::date
timestamptz '2031-01-05 10:00'::varchar
timestamp '2031-01-05 10:00:00.120'::varchar
"Unit Price"::int from orders
("Unit Price" * 100)::bigint from orders
(Qty / 2)::int from orders
(Qty * 0.5)::int from orders
"Unit Price"::decimal(6, 1) from orders
"Unit Price"::decimal(6, 1) = 0.4 from orders
"Unit Price"::int = 20 from orders
"Unit Price"::varchar from orders
ShippedAt::varchar from orders
ShippedAt::date from orders
ShippedAt::time from orders
ShippedAt::date = '2030-12-27' from orders
OrderDate::timestamp from orders
OrderDate::varchar from orders
try_cast(right(Note, 2) as int) from orders
IsVip::int from customers

-- Intervals
interval 36 hour
interval '1.5 days'
interval '1.5 months'
interval '1 year 2 months 3 days 04:05:06.5'
interval '-1 day'
interval '1 day ago'
interval '01:30:00'
interval '3'
interval '1.3 years'
interval '2' day
interval '1.5' second
interval 2 weeks
interval 1 quarter
interval 0 day
interval '1h 30m'
interval 1 day * 1.5
2 * interval 1 hour
interval 1 month / 2
interval 1 month / 7
interval 10 day / 3
interval 1 month = interval 30 day
interval 25 hour > interval 1 day
interval 1 day - interval 1 hour
-interval 1 day
to_days(2)
to_seconds(1.5)
to_hours(3) + to_minutes(5)
'2 hours'::interval
timestamp '2031-01-01' - timestamp '2031-03-01 10:00:00'
date '2031-01-01' + interval 1 day
date '2031-01-31' + interval 1 month
date '2028-02-29' - interval 1 year
date '1661-01-31' + interval 36 hour
date '2031-01-01' + time '10:00'
time '23:00' + interval 2 hour
timestamp '2031-01-05' + '1 day'
7 + date '2031-01-01'
date '2031-01-01' - 1
age(timestamp '2031-03-01', timestamp '2029-01-31 10:00:00')
age(date '2029-01-31', date '2031-03-01')
age(date '2031-03-01', date '2031-01-30')
extract(epoch from interval '1 year 1 month 1 day')
extract(month from interval 14 month)
extract(year from interval 14 month)
extract(hour from interval 36 hour)
extract(day from interval 36 hour)
date_trunc('hour', interval 100 minute)
ShippedAt - OrderDate from orders
(ShippedAt - OrderDate)::varchar from orders
ShippedAt - OrderDate > interval 72 hour from orders
ShippedAt - OrderDate between interval 1 day and interval 100 hour from orders
ShippedAt - OrderDate >= '2 days' from orders
ShippedAt::date - OrderDate from orders
epoch(ShippedAt - OrderDate) / 3600 from orders
extract(day from ShippedAt - OrderDate) from orders
OrderDate + interval (Qty) day from orders
OrderDate + Qty * interval 1 hour from orders
OrderDate + Qty::int from orders
OrderDate - interval 1 month from orders
ShippedAt + interval '1 month 36 hours' from orders
age(ShippedAt, OrderDate) from orders
extract(year from age(date '2032-02-28', SignupDate)) from customers
date_add(OrderDate, interval 2 month) from orders

-- Dates
extract(millisecond from timestamp '2031-01-01 10:00:05.678')
extract(second from timestamp '2031-01-01 10:00:05.678')
extract(microseconds from timestamp '2031-01-01 10:00:05.678')
extract('year' from date '2031-01-01')
century(date '2000-01-01')
decade(date '2031-01-01')
millennium(date '2000-01-01')
julian(date '2031-01-01')
year(date '1661-02-01')
hour(date '2031-01-01')
minute(time '10:30')
epoch(time '01:00')
epoch_ms(1500)
epoch_ms(timestamp '2031-01-01')
epoch_us(timestamp '2031-01-01')
to_timestamp(1.5)
to_timestamp(1924992000)
make_date(2031, 2, 3)
make_time(1, 2, 3.5)
make_timestamp(2031, 1, 2, 3, 4, 5.5)
date_trunc('century', date '2031-05-05')
date_trunc('decade', date '2031-05-05')
date_trunc('month', date '1661-05-05')
date_diff('second', timestamp '1969-12-31 23:59:59.5', timestamp '1970-01-01')
date_diff('hour', time '10:00', time '12:30')
date_sub('month', date '2031-01-31', date '2031-02-28')
date_sub('month', date '2031-03-31', date '2031-02-28')
time_bucket(interval 5 month, date '2031-01-05')
time_bucket(interval 2 day, timestamp '2031-01-05 10:00', timestamp '2031-01-02')
time_bucket(interval 1 hour, timestamp '2031-01-05 10:10', interval 15 minute)
today() = current_date
now()::date >= current_date
current_timestamp - interval 1 hour < now()
year(null::date)
[year(OrderDate), quarter(OrderDate), month(OrderDate), week(OrderDate), day(OrderDate)] from orders
[dayofweek(OrderDate), isodow(OrderDate), dayofyear(OrderDate), isoyear(OrderDate), yearweek(OrderDate)] from orders
[hour(ShippedAt), minute(ShippedAt), second(ShippedAt)] from orders
epoch(ShippedAt) from orders
year(ShippedAt) = 2031 from orders
month(OrderDate) / 2 from orders
datepart('dow', ShippedAt) from orders
dayname(OrderDate) || monthname(ShippedAt) from orders
last_day(OrderDate) from orders
days_in_month(OrderDate) from orders
date(ShippedAt) from orders
date_trunc('week', ShippedAt) from orders
date_trunc('quarter', OrderDate) from orders
datetrunc('year', OrderDate) from orders
date_trunc('hour', ShippedAt) from orders
date_trunc('month', OrderDate) = '2031-01-01' from orders
date_trunc('day', ShippedAt)::varchar from orders
time_bucket(interval 1 week, OrderDate) from orders
time_bucket(interval '6 hours', ShippedAt) from orders
[date_diff('hour', OrderDate, ShippedAt), datediff('week', OrderDate, ShippedAt), date_diff('month', ShippedAt, OrderDate), date_diff('year', OrderDate, ShippedAt), date_diff('minute', OrderDate, ShippedAt)] from orders
[date_sub('day', OrderDate, ShippedAt), datesub('month', OrderDate, date '2031-06-28')] from orders
OrderDate >= '2031-01-04 12:00:00' from orders
OrderDate >= timestamp '2031-01-04 12:00:00' from orders
OrderDate < date '2031-01-03' + interval 36 hour from orders
OrderDate in ('2031-01-04', '2031-1-6') from orders
ShippedAt > '2031-1-8' from orders
ShippedAt < date '2500-01-01' from orders
coalesce(ShippedAt, OrderDate) from orders
greatest(ShippedAt, OrderDate + 3) from orders
coalesce(ShippedAt, '2040-01-01') from orders
strftime('%Y', date '2031-01-05')
strftime(timestamp '2031-01-05 01:02:03.004', '%a %A %w %u %-d %b %B %y %I %-I %p %f %g %n %z|%Z|%j %-j %U %W %V %G %c|%x|%X|%T %h %%')
strftime(timestamptz '2031-01-05', '%z %Z')
strftime(date '1661-01-05', '%d/%m/%y')
strftime(ShippedAt, '%d.%m.%Y %H:%M') from orders
strptime('10:30', '%H:%M')
strptime('2031', '%Y')
strptime('2031-03', '%Y-%m')
strptime('5 jan 69', '%d %b %y')
strptime('5 JAN 68', '%d %b %y')
strptime('2031-01-05 +0200', '%Y-%m-%d %z')
strptime('2031-01-05 +02:00', '%Y-%m-%d %z')
strptime('01.5', '%S.%f')
strptime(' 5  January 2031 ', '%d %B %Y')
strptime('1/5/2031 12:10 am', '%m/%d/%Y %I:%M %p')
strptime('1/5/2031 3:10 PM', '%-m/%-d/%Y %I:%M %p')
strptime('20310105', '%Y%m%d')
strptime('2031 36', '%Y %j')
strptime('5.1.2031', ['%d/%m/%Y', '%d.%m.%Y'])
try_strptime('30/02/2031', '%d/%m/%Y')
try_strptime('5/1/2031 x', '%d/%m/%Y')

-- Time zones
timestamp '2031-01-05 10:00' at time zone 'Europe/Madrid'
timestamptz '2031-01-05 10:00' at time zone 'Europe/Madrid'
date '2031-01-05' at time zone 'Europe/Madrid'
timestamp '2031-03-30 02:30' at time zone 'Europe/Madrid'
timestamp '2031-10-26 02:30' at time zone 'Europe/Madrid'
timestamptz '2031-01-05 10:00' at time zone 'UTC+2'
timestamptz '2031-07-05 10:00' at time zone 'CET'
timezone('America/New_York', to_timestamp(1940000000))
ShippedAt at time zone 'Europe/Madrid' from orders
ShippedAt at time zone 'UTC' at time zone 'Asia/Kolkata' from orders
(ShippedAt::timestamptz at time zone 'America/Lima')::date from orders
hour(ShippedAt at time zone 'Europe/Madrid') from orders
strftime(ShippedAt::timestamptz at time zone 'Europe/Madrid', '%H:%M') from orders

-- Text
substr('hello', 0, 2)
substr('hello', -7, 3)
substr('hello', 3, -2)
substr('hello', -2, -2)
substr('hello', 9, -6)
substr('hello', -9)
substring('héllo' from 2 for 3)
substring('hello', 2)
substr('hello', null)
'hello'[2:3]
'hello'[-1]
'hello'[9]
'hello'[:-2]
'héllo'[2:]
left('hello', -2)
right('héllo', 4)
right('hello', -2)
upper('ßﬁñ')
lower('İΣΑΣ')
reverse('e' || chr(769) || 'a')
trim(chr(160) || 'a' || chr(9))
trim('xxax', 'x')
trim(leading 'x' from 'xxax')
ltrim('  a ')
rtrim('a.,', ',.')
split_part('a,b', ',', 0)
split_part('a,b', ',', 3)
split_part('abc', '', 2)
string_split('', ',')
string_split('abc', '')
str_split('a,,b', ',')
replace('abc', '', 'x')
lpad('abc', 2, 'x')
rpad('é', 4, 'xy')
repeat('ab', 2)
repeat('a', -1)
concat(1.5, true, null)
concat(null)
concat_ws('-', 1.0::double, date '2031-01-01')
concat_ws(null, 'a')
1 || 2
'a' || null
'a' || 1 + 2
'a' || 2 * 3
ascii('')
ascii('é')
unicode('ñ')
chr(241)
to_hex(255)
hex('a')
bin(5)
strip_accents('Øñßłé')
nfc_normalize('e' || chr(769))
strlen('é')
bit_length('é')
len(null)
char_length('año')
translate('abc', 'ab', 'x')
instr('año', 'o')
strpos('abc', '')
contains('abc', 'bc')
'b' in 'abc'
ends_with('abc', 'c')
prefix('abc', 'a')
starts_with('a%c', 'a%')
starts_with('a\c', 'a\')
overlay('hello' placing 'x' from 2 for 2)
sha256('a')
url_encode('a b/ñ~')
url_decode('a%20b+c')
levenshtein('é', 'e')
damerau_levenshtein('ab', 'ba')
hamming('ab', 'ac')
jaccard('ab', 'bc')
jaro_similarity('año', 'ano')
jaro_winkler_similarity('martha', 'marhta')
jaro_winkler_similarity('abcxyz', 'abqrst')
'a' < 'B'
lower(FullName) from customers
strip_accents(upper(FullName)) from customers
FullName[1] || FullName[-2:] from customers
substr(FullName, CustomerID - 4, 3) from customers
trim(Note) from orders
length(Note) from orders
split_part(Tags, ',', 2) from orders
'€' || "Unit Price" from orders
concat(OrderDate, ' ', ShippedAt, ' ', Discount) from orders
lpad(OrderID::varchar, 6, '0') from orders
md5(Product) from orders
format('{} {:.2f} {:,} {:>5}|', 1.5, 2.5, 1234567, 'a')
format('{}', 1.0)
format('{:,.2f}', -1234567.891)
format('{:08.3f}|{:+d}|{:^7}|{:x}|{:e}|{:.3}|{:5}|{:5}', 3.14159, 5, 'a', 255, 12345.678, 3.14159, 'a', 1)
format('{1}{0}{{}}', 'a', 'b')
format('{} {}', true, date '2031-01-01')
printf('%5d|%-5s|%05.1f|%,d|%x|%e|%g|%%|%+d|%.2s|%03d', 1, 'a', 2.25, 1234567, 255, 1234.5, 0.00001, 3, 'abc', -4)
printf('%.0f %.0f %.2f', 0.5, 2.5, 0.125)
printf('%g %g', 100000.0, 1234567.0)
printf('%s', null)
printf('%s: %.1f%%', Product, 100 * Discount) from orders

-- Patterns
'a\b' like 'a\b'
'a_b' like 'a\_b'
'a\xb' like 'a\_b'
'c:\x\cmd.exe' like '%\cmd.exe'
'a%' like 'a\%' escape '\'
'a$%' like 'a$$$%' escape '$'
'é' ilike 'É'
'abc' not like 'A%'
'abc' similar to 'a.c'
'abc' similar to 'a%'
'abc' not similar to 'b'
'abc' ~ 'b'
'a\b' ~~ 'a\b'
regexp_replace('a[b]~&', '[[&&~~]', '', 'g')
regexp_replace('a,-b', '[+--]', '', 'g')
regexp_replace('a ]1', '[][:space:]\d]', '', 'g')
'abc' ~* 'B'
'abc' !~ 'b'
regexp_matches('ñ', '\w')
regexp_matches('añ', 'a\b')
regexp_matches('A', 'a', 'i')
regexp_matches('a' || chr(10) || 'b', 'a.b')
regexp_matches('a' || chr(10) || 'b', 'a.b', 's')
regexp_matches('ab', 'a.', 'l')
regexp_full_match('ab', 'a|ab')
regexp_extract('año 1', '\w+')
regexp_extract('año 1', '\pL+')
regexp_extract('a', 'b')
regexp_extract('a', '(b)?a', 1)
regexp_extract('a', 'a', 2)
regexp_extract('AB', 'a', 0, 'i')
regexp_extract('a-1.b', '[\w-]+')
regexp_extract_all('a1b', '(\d)|b', 1)
regexp_extract_all('a12b3', '\d+')
regexp_extract_all('ab', '\d')
regexp_replace('ab', 'a', '$1\0\\')
regexp_replace('aaa', 'a', 'b')
regexp_replace('abc', 'x*', '-', 'g')
regexp_replace('a b', '(\w) (\w)', '\2x\1')
regexp_replace('ab', null, 'x')
regexp_split_to_array('a1b2', '\d')
regexp_split_to_array('abc', '')
string_split_regex('a  b', '\s+')
Note like '%50\% off%' escape '\' from orders
Note ilike 'REF _-%' from orders
Product like Product from orders
Note ~ '^ref [AB]' from orders
Note !~ 'urgent$' from orders
Product ~ '^(Bolt|Cable)$' from orders
Note ~ '.*' from orders
Note !~ '' from orders
Product ~* '^g' from orders
regexp_matches(Tags, Product) from orders
regexp_replace(FullName, '\s+', ' ', 'g') from customers
regexp_extract(Email, '@(.*)$', 1) from customers

-- Nulls and choices
greatest(1, '2')
greatest(1.5, 2::double, null)
least('b', 'a')
coalesce(null, null)
coalesce(null, 1, 2.5)
nullif(1, '1')
nullif(3, 1.5)
if(1 > 2, 'a', 'b')
case when false then 1 else 2.5 end / 2
1 is distinct from null
null = null
1 = true
(1, 2) = (1, 2)
[1, null] = [1, null]
1 in [1, 2]
3 not in [1, 2]
not null is null
null or true
null and false
coalesce(Discount, 0.5) from orders
ifnull(Discount, 0) * 1e20 from orders
nullif(Qty, 0) from orders
100 // nullif(Qty, 0) from orders
case when Qty > 0 then 100 // Qty end from orders
case Qty when 2 then 'two' when 2.5 then 'no' else Product end from orders
case when Qty > 5 then Qty else 0.5 end from orders
(case when Qty > 5 then 1 else Discount end)::int from orders
case when Qty > 5 then OrderDate else ShippedAt end from orders
Discount is not distinct from 0.1 from orders
least(Qty, "Unit Price", 4.5) from orders
IsVip is not true from customers

-- Lists
[1, 2, 3][0]
[1, 2, 3][-1]
[1, 2, 3][0:2]
[1, 2, 3][-2:]
[1, 2, 3][-9:9]
[1, 2, 3][3:1]
[1, 2.5]
list_value(1, 2)
list_extract([1, 2], 2)
array_slice([1, 2, 3], 2, 3)
length([1, null])
array_length([])
cardinality([1, 2])
list_sort([2, null, 1])
array_sort([2, null, 1], 'desc')
list_sort([2, null, 1], 'asc', 'nulls first')
list_reverse_sort([2, null, 1])
list_sort(list_distinct([1, null, 1, 2]))
list_unique([1, 1, null])
list_contains([1, null], 2)
list_contains([1, null], null)
array_has([1.5::double], 1.5)
contains([1], 1)
list_position([1], 2)
list_position(['a', 'b'], 'b')
list_position([1, null], null)
array_to_string([1, null, 2], ',')
array_to_string([1.5::double, 2], ',')
list_concat([1], null)
list_concat([1], [2.5])
[1] || [2]
[1] || null::int[]
list_append([1], 2)
list_append(null, 1)
list_prepend(0, [1])
array_push_front([1], 0)
array_pop_back([1, 2])
array_pop_front([1, 2])
list_has_all([1], [null])
list_has_all([1, 2], [2])
list_has_any([1], [2, 1])
list_sort(list_intersect([1, null, 2], [2, null, 1]))
list_reverse([1, 2])
flatten([[1], [2, 3]])
list_sum([1, 2])
list_sum([]::int[])
list_avg([1, null, 2])
list_max([1, null])
list_min([2, 1])
list_product([2, 3])
list_median([1, 2])
list_mode([1, 2, 2])
list_count([1, null])
list_first([null, 1])
list_last([1, 2])
list_any_value([null, 1])
list_aggregate([1, 2], 'sum')
list_transform([1, 2], lambda x: x / 2)
list_filter([1, 2, 3], lambda x: x > 1)
list_distance([1, 2], [4, 6])
list_dot_product([1, 2], [3, 4])
1 = any([1, 2])
{'a': 1.5}.a
map_keys(map {'a': 1})
map_values(map {'a': 1})
map_extract(map {'a': 1}, 'a')
string_split(Tags, ',') from orders
len(string_split(Tags, ',')) from orders
string_split(Tags, ',')[-1] from orders
string_split(Tags, ',')[2:] from orders
list_contains(string_split(Tags, ','), 'rush') from orders
list_contains(['Bolt', 'Cable'], Product) from orders
array_to_string(list_sort(string_split(Tags, ',')), '+') from orders
list_transform(string_split(Tags, ','), lambda tag: upper(tag)) from orders

-- JSON
json_extract('{"a": "x"}', '$.a')
json_extract('{"a": {"z": [1, 2], "b": "c d"}}', '$.a')
'{"a": [1, {"b": null}]}' ->> '$.a[1].b'
'{"a": 1.50}' ->> 'a'
'{"a": {"b": "ñ"}}' -> 'a' ->> 'b'
'[1, 2]' ->> 1
json_extract_string('{"a b": [3]}', '$."a b"[#-1]')
json_extract_string('{"a": [3]}', '/a/0')
json_extract_string('{}', '$.a')
json_array_length('[1, 2]')
json_valid('{')
