"""Everyday SQL against DuckDB: the same rows, or a refusal that says what to write."""

import datetime
import decimal
import json
import math
import random
import subprocess

import duckdb
import pytest
from logs import Desk
from rig import ROOT

TABLES = ["orders", "customers"]


def lines(name):
    text = (ROOT / "tests/sql" / name).read_text()
    return [line for line in text.splitlines() if line and not line.startswith("--")]


def query_of(expression):
    for table, key in [("orders", "OrderID"), ("customers", "CustomerID")]:
        if expression.endswith(f" from {table}"):
            return f"select {expression} order by {key}"
    return f"select {expression}"


@pytest.fixture(scope="module")
def shop(real_tables):
    return real_tables / "duckdb"


@pytest.fixture(scope="module")
def duck(shop):
    duck = duckdb.connect()
    duck.execute("set timezone = 'UTC'")
    for table in TABLES:
        duck.read_csv(str(shop / f"{table}.csv")).create(table)
    return duck


def store(desk, shop):
    """The orders go in three segments, so that workers have partial aggregates to merge."""
    header, *rows = (shop / "orders.csv").read_text().splitlines(keepends=True)
    for part in range(3):
        file = desk.write(f"orders{part}.csv", header + "".join(rows[part * 12 : part * 12 + 12]))
        desk.ask("ingest", "orders", file)
    desk.ask("ingest", "customers", shop / "customers.csv")
    for table in TABLES:
        desk.write(f"{table}.csv", (shop / f"{table}.csv").read_bytes())
    return desk


@pytest.fixture(scope="module")
def stocked(shop, tmp_path_factory):
    return store(Desk(tmp_path_factory.mktemp("shop")), shop)


def answers(desk, queries):
    """The rows or the error of each. One process answers them in turn, until one fails."""
    found = []
    while len(found) < len(queries):
        with desk.start("sql", "--format", "json", "--limit", "99", stdin=subprocess.PIPE) as ran:
            out, err = ran.communicate("".join(f"{query};\n" for query in queries[len(found) :]))
        assert out.strip() and "panicked" not in err, f"{queries[len(found)]}\n{err}"
        while out := out.lstrip():
            answer, end = json.JSONDecoder().raw_decode(out)
            found.append(answer.get("error") or [list(row.values()) for row in answer["rows"]])
            out = out[end:]
    return found


def plain(value):
    """A value of DuckDB's, as Crisol's JSON has it."""
    match value:
        case datetime.datetime():
            return (
                value.isoformat().rstrip("0") + "Z"
                if value.microsecond
                else f"{value.isoformat()}Z"
            )
        case datetime.date():
            return str(value)
        case float() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else str(value)
        case float() | decimal.Decimal():
            return pytest.approx(float(value), rel=1e-11, abs=1e-13)
    return value


def duckdbs_rows(duck, query):
    rows = duck.sql(query)

    def shown(place, kind):
        if kind == "TIMESTAMP WITH TIME ZONE":
            return f"#{place}::timestamp"
        if kind.endswith("[]") and kind != "VARCHAR[]":
            return f"replace(#{place}::varchar, 'NULL', 'null')"
        return f"#{place}::varchar" if kind in ["INTERVAL", "TIME"] else f"#{place}"

    columns = [shown(place + 1, str(kind)) for place, kind in enumerate(rows.types)]
    return [list(map(plain, row)) for row in rows.project(", ".join(columns)).fetchall()]


def assert_same(desk, duck, queries):
    differences = []
    for query, rows in zip(queries, answers(desk, queries), strict=True):
        expected = duckdbs_rows(duck, query)
        if rows != expected:
            pairs = zip(rows, expected, strict=False) if isinstance(rows, list) else []
            first = next((pair for pair in pairs if pair[0] != pair[1]), (rows, expected[:2]))
            differences.append(f"{query}\n  Crisol: {first[0]}\n  DuckDB: {first[1]}")
    assert not differences, "\n".join(differences)


def test_expressions_give_duckdbs_values(stocked, duck):
    assert_same(stocked, duck, [query_of(line) for line in lines("expressions.sql")])


def test_queries_give_duckdbs_rows(lasting_desk, shop, duck):
    assert_same(store(lasting_desk, shop), duck, lines("everyday.sql"))


def test_the_shared_queries_agree_or_are_refused(stocked, shop):
    cases = json.loads((shop / "queries.json").read_text())
    refused = []
    for case, rows in zip(cases, answers(stocked, [it["query"] for it in cases]), strict=True):
        if isinstance(rows, dict):
            refused.append(case["query"])
        else:
            assert rows == [list(map(plain, row)) for row in case["rows"]], case["query"]
    assert [query.split()[0] for query in refused] == ["pivot", "select"] and "*.csv" in refused[1]


def test_random_values_are_rounded_cut_and_dated_as_in_duckdb(desk):
    chance = random.Random(18)

    def instant():
        seconds = chance.randrange(-3 * 10**9, 4 * 10**9) // (unit := chance.choice([1, 86400]))
        return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds * unit)

    rows = [
        f"{n},{chance.randrange(-(10**5), 10**5) / 1000},{chance.randint(-7, 7)},"
        f"{chance.randint(-7, 7)},x{''.join(chance.choices('añÉ,', k=chance.randrange(6)))};,"
        f"{instant()},{instant()}".replace(",x", ',"x').replace(";,", '",')
        for n in range(99)
    ]
    file = desk.write("t.csv", "\n".join(["n,x,i,j,s,a,b", *rows]))
    desk.ask("ingest", "t", file)
    duck = duckdb.connect()
    duck.execute("set timezone = 'UTC'")
    duck.read_csv(str(file)).create("t")
    units = ["year", "quarter", "month", "week", "day", "hour", "second"]
    expressions = [
        "round(x, 2), round(x, i::int), x::int, x::decimal(6, 2), x::text, i / j, i * 1.5 % 4",
        "round(x::decimal(6, 3), 2), ceil(x::decimal(6, 3)), printf('%.2f %g', x, x)",
        "substr(s, i, j), s[i:j], left(s, i), right(s, i), split_part(s, ',', i)",
        "string_split(s, '')[i:j], string_split(s, '')[i]",
        "a - b, age(a, b), a + i * interval 1 month, (a - b) / 7, strftime(a, '%G %V %U %W %j')",
        "a at time zone 'America/Lima', a::timestamptz at time zone 'Asia/Tokyo'",
        *(
            f"date_diff('{it}', a, b), date_sub('{it}', a, b), date_trunc('{it}', a)"
            for it in units
        ),
    ]
    assert_same(desk, duck, [f"select {it} from t order by n" for it in expressions])


REFUSALS = {
    "select 1 // 0": "zero",
    "select 2 ** 3": "power(a, b)",
    "select interval 1.5 day": "interval '1.5 days'",
    "select 20310105::date": "strptime",
    "select '05/01/2031'::date": "try_strptime",
    "select date '2031-01-01' + 1.5": "cast",
    "select interval 1 day / interval 1 hour": "epoch(a)",
    "select to_char(date '2031-01-01', 'YYYY')": "%Y",
    "select year(Product) from orders": "x::date",
    "select count(*) from orders where Product > 5": "try_cast",
    "select coalesce(Qty, Product) from orders": "x::text",
    "select approx_count_distinct(Qty) from orders": "count(distinct x)",
    "select quantile_cont(distinct Qty, 0.5) from orders": "SELECT DISTINCT",
    "select max(Qty, 3) from orders": "list(x order by x desc)",
    "select list(Qty) from (select Qty from orders order by Qty)": "order by y",
    "select row_number() over () from (select Qty from orders order by Qty)": "over (order by y)",
    "select * from orders positional join customers": "CROSS JOIN",
    "select * from orders asof join customers using (CustomerID)": "QUALIFY",
    "select * from orders using sample 3": "random()",
    "select City from customers order by City collate nocase": "strip_accents",
    "unpivot orders on Qty, Discount": "UNION ALL",
    "select * from read_csv('orders.csv', header = false)": "one path",
    "select 1 as a0, " + ", ".join(f"a{n} + a{n} as a{n + 1}" for n in range(40)): "limit",
}


def test_what_is_not_answered_says_what_to_write(stocked):
    for (query, said), error in zip(REFUSALS.items(), answers(stocked, [*REFUSALS]), strict=True):
        assert isinstance(error, dict) and said in error["message"], (query, error)


def test_a_zone_in_the_file_decides_which_way_at_time_zone_shifts(desk):
    desk.ask(
        "ingest", "t", desk.write("t.csv", "clock,utc\n2031-01-05 10:00:00,2031-01-05T10:00:00Z\n")
    )
    hour = "hour({} at time zone 'Europe/Madrid')".format
    assert desk.sql(f"select {hour('clock')} from t") == [[9]]
    assert desk.sql(f"select {hour('utc')} from t") == [[11]]
    assert "::timestamptz" in desk.refusal("sql", f"select {hour('utc')}, clock from t")


def test_where_means_the_same_in_near(desk):
    rows = "a,1,1,1,19.99,2031-01-01\nb,1,2,2,2.5,2031-01-02\nc,1,3,3,7.5,2031-02-03\n"
    desk.ask("ingest", "t", desk.write("t.csv", "name,lat,lon,n,price,day\n" + rows))
    for condition, names in {
        "n / 2 > 1": "c",
        "(price * 100)::int = 1999": "a",
        "n * 0.1 = 0.3": "c",
        "day + interval 36 hour > '2031-01-03'": "bc",
        "month(day) = 1 and substr(day::text, -1) in ('2')": "b",
    }.items():
        found = desk.ask("near", "t", "--at", "0,0", "-k", "9", "--where", condition)["rows"]
        assert "".join(row["name"] for row in found) == names, condition


@pytest.mark.parametrize(
    "condition",
    [
        "OrderID > 130",
        "OrderID::double between 130.5 and 140",
        "OrderDate >= '2031-03-10'",
        "year(OrderDate) = 2030",
        "OrderDate > date '2031-03-17' - interval 7 day",
        "ShippedAt < timestamp '2031-01-01 10:00'",
        "OrderID in (101, '102')",
    ],
)
def test_a_filter_skips_the_segments_that_cannot_pass_it(stocked, condition):
    def bytes_read(condition):
        query = f"select Note, ShippedAt, OrderDate, OrderID from orders where {condition}"
        return stocked.ask("sql", query, "--no-cache")["stats"]["bytes_read"]

    assert bytes_read(condition) < bytes_read("OrderID > 0") / 2
