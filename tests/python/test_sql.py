"""SQL against DuckDB, on tables of several segments."""

import json
import os
import pty
import random
import select
import subprocess

import duckdb
import pytest
from logs import Desk
from rig import ROOT, SAMPLES, Cluster, wait_until

QUERIES = (ROOT / "tests/sql/queries.sql").read_text().strip().rstrip(";").split(";\n")


def store_sales(desk):
    """Three ingests leave three segments."""
    chance = random.Random(8)
    for part in range(3):
        rows = [
            f"{part * 4000 + n},{chance.choice(['', *range(40)])},{chance.choice('abcñ')},"
            f"{chance.randrange(-400, 4000) / 4},{chance.choice(['', *range(9)])},"
            f"2031-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}\n"
            for n in range(4000)
        ]
        file = desk.write(f"sales{part}.csv", "id,shop,Kind,price,units,day\n" + "".join(rows))
        desk.ask("ingest", "sales", file)
    shops = "".join(f"{n},town {n % 7}\n" for n in range(5, 50))
    desk.ask("ingest", "shops", desk.write("shops.csv", "shop,town\n" + shops))


def test_answers_equal_duckdbs(lasting_desk):
    store_sales(lasting_desk)
    duck = duckdb.connect()
    duck.read_csv(f"{lasting_desk.folder}/sales*.csv").create_view("sales")
    duck.read_csv(f"{lasting_desk.folder}/shops.csv").create_view("shops")

    def plain(value):
        is_date = hasattr(value, "year")
        return str(value) if is_date else pytest.approx(value) if type(value) is float else value

    for query in QUERIES:
        expected = [list(map(plain, row)) for row in duck.sql(query).fetchall()]
        assert lasting_desk.sql(query) == expected, query


def test_a_worker_that_dies_changes_no_answer(tmp_path):
    def start_worker(name, **variables):
        options = ["--group", "g", "--roles", "worker", "--data", tmp_path / name]
        cluster.start_node(name, *options, **variables)

    with Cluster(tmp_path) as cluster:
        cluster.start_server()
        cluster.start_node("head", "--group", "g", "--roles", "coordinator,splitter,fusioner")
        start_worker("first")
        desk = Desk(tmp_path, cluster)
        store_sales(desk)
        query = (
            "select town, median(price) from sales join shops using (shop) group by 1 order by 1"
        )
        expected = desk.ask("sql", query, "--no-cache")["rows"]
        start_worker("doomed", FAILPOINTS="task=sleep(600000)")
        cluster.processes["first"].terminate()
        cluster.processes["first"].wait()
        with desk.start("sql", query, "--no-cache", "--format", "json") as asking:
            wait_until(lambda: desk.ask("jobs")["rows"])
            start_worker("heir")
            cluster.processes["doomed"].kill()
            assert json.loads(asking.communicate()[0])["rows"] == expected


def test_explain_says_what_runs_where(desk_anywhere):
    store_sales(desk_anywhere)
    query = "select town, sum(price) from sales join shops using (shop) where units > 2 group by 1"
    steps = desk_anywhere.ask("sql", query, "--explain")["rows"]
    on_workers = " ".join(step["operator"] for step in steps if step["runs_on"] == "workers")
    assert all(word in on_workers for word in ["Partial", "HashJoin", "Filter"])
    assert steps[-1]["runs_on"] != steps[0]["runs_on"]
    assert desk_anywhere.ask("sql", query)["stats"]["tasks"] >= 1


def test_every_kind_of_dataset_and_every_report_is_a_table(desk_anywhere):
    desk = desk_anywhere
    desk.ask("ingest", "boe", SAMPLES)
    desk.ask("ingest", "logs", ROOT / "examples/events")
    assert desk.sql("select count(*) from boe") == [[8]]
    assert desk.sql("select count(*) from logs") == [[desk.events("logs")["total"]]]
    for report in ["pardons", "nationality", "signatures", "faults"]:
        rows = desk.ask("sql", f"select * from {report}('boe') order by date, id")["rows"]
        assert rows == desk.ask("report", report, "boe")["rows"] != []
    pattern = "(?P<euros>[0-9.]+,[0-9]{2}) euros"
    rows = desk.ask("sql", f"select * from matches('boe', '{pattern}')")["rows"]
    expected = desk.ask("search", "-o", pattern, "boe")["rows"]
    assert sorted(rows, key=str) == sorted(expected, key=str) != []


def test_added_at_is_the_time_that_a_search_gives(desk_anywhere):
    desk = desk_anywhere
    for dataset, files in [("boe", SAMPLES), ("logs", ROOT / "examples/events")]:
        desk.ask("ingest", dataset, files)
        times = {row["added_at"] for row in desk.events(dataset, columns="added_at")["rows"]}
        assert {time for (time,) in desk.sql(f"select added_at from {dataset}")} == times


def test_case_matters_only_between_twins(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "Año,pH,PH\n1,2,3\n"))
    answer = desk.ask("sql", 'SELECT AÑO, "año" as again, pH, "PH" FROM T')
    assert answer["rows"] == [{"Año": 1, "again": 1, "pH": 2, "PH": 3}]
    assert "pH" in desk.refusal("sql", "select ph from t")


def test_a_path_is_a_table_only_locally_and_nothing_is_written(desk_anywhere):
    desk = desk_anywhere
    file, out = desk.write("secret.csv", "n\n41\n"), desk.folder / "out.csv"
    query = f"select n + 1 from '{file}'"
    if desk.cluster:
        assert "only about datasets" in desk.refusal("sql", query)
    else:
        assert desk.sql(query) == [[42]]
    for text in [
        f"copy (select 1) to '{out}'",
        f"create external table t stored as csv location '{file}'",
        "create table t as select 1",
        "select 1 into t",
        f"explain analyze copy (select 1) to '{out}'",
        "set datafusion.execution.batch_size = 1",
        "select 1; select 2",
    ]:
        desk.refusal("sql", text)
        if desk.cluster:
            assert "error" in desk.cluster.request("crisol.ask.sql", {"query": text})
    if desk.cluster:
        assert "error" in desk.cluster.request("crisol.ask.sql", {"query": query})
        assert desk.cluster.request("crisol.ask.sql", {"query": "select 2 as n"})["rows"] == [
            {"n": 2}
        ]
    assert not out.exists() and desk.ask("datasets")["rows"] == []


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("selec 1", "selec"),
        ("select * from nowhere", "nowhere"),
        ("select nothing from (select 1 as a)", "nothing"),
        ("select 2 ^ 3", "power"),
        ("select 1 union select 2 except all select 1", "EXCEPT ALL"),
        ("select * from (select 1 k) a natural full join (select 2 k) b", "NATURAL"),
        ("select 1 // 0", "zero"),
        ("select 9223372036854775807 + 1", "verflow"),
        ("select " + "(" * 5000 + "1" + ")" * 5000, "deep"),
        ("select " + "1 + " * 20000 + "1", "limit"),
        ("select repeat('x', 9000000000)", "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_query_gets_a_message(desk, query, said):
    assert said in desk.refusal("sql", query)


def test_zero_is_one_distinct_value_whatever_its_sign(desk):
    desk.ask("ingest", "t", desk.write("t.csv", "k,x\n1,0.0\n1,-0.0\n1,3.0\n"))
    both = "count(distinct x), avg(distinct x), count(distinct k), count(*)"
    for rest in ["", "group by k"]:
        assert desk.sql(f"select {both} from t {rest}") == [[2, 1.5, 1, 3]]
    assert desk.sql("select count(distinct x) over () from t") == [[2]] * 3
    windows = "count(*) over (partition by x), rank() over (order by x), sum(k) over (order by x)"
    assert desk.sql(f"select {windows} from t order by x") == [[2, 1, 2], [2, 1, 2], [1, 3, 3]]
    near = "count(*) over (order by x range between 1 preceding and current row)"
    assert desk.sql(f"select {near} from t order by x") == [[2], [2], [1]]
    assert desk.sql("select cardinality(array_agg(distinct x order by x)) from t") == [[2]]


def test_a_sum_does_not_wrap_around(desk):
    desk.ask("ingest", "t", desk.write("t.csv", f"n\n{2**63 - 1}\n1\n"))
    assert desk.sql("select sum(n) from t") == [[2**63]]


def test_a_sort_and_a_join_of_five_times_the_memory_finish(desk_anywhere):
    desk, count = desk_anywhere, 400_000
    rows = f"select range as n, repeat(md5(range::text), 6) as key from range({count})"
    duckdb.sql(rows).to_parquet(f"{desk.folder}/t.parquet")
    desk.ask("ingest", "t", "t.parquet")
    for query in [
        "select n, key from t order by key",
        "select count(*), sum(a.n - b.n) from t a join t b on a.key = b.key",
    ]:
        answer = desk.ask("sql", query, "--memory", "16MB", "--limit", "100")
        expected = duckdb.sql(f"with t as ({rows}) {query} limit 100").fetchall()
        assert [tuple(row.values()) for row in answer["rows"]] == expected
        assert answer["stats"]["mode"] == "spill"
    modes = [["--memory", "16MB"], []]
    modes = [
        desk.ask("sql", "select max(key) from t where n > 0", *it)["stats"]["mode"] for it in modes
    ]
    assert modes == ["stream", "memory"]


def test_queries_on_stdin_run_until_one_fails(desk):
    script = "select ';' as a;;\n-- two;\nselect\n2 as b; select oops;\nselect 3;"
    command = [os.environ["CRISOL"], "sql", "--format", "csv"]
    ran = subprocess.run(command, input=script, capture_output=True, text=True, env=desk.variables)
    assert (ran.returncode, ran.stdout) == (2, "a\n;\nb\n2\n")


def test_the_prompt_completes_and_remembers(desk):
    desk.ask("ingest", "harvest", desk.write("t.csv", "kilograms\n1200\n34\n"))

    def converse(*turns):
        ours, theirs = pty.openpty()
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
        command, variables = [os.environ["CRISOL"], "sql"], desk.variables | {"TERM": "xterm"}
        with subprocess.Popen(command, env=variables, **streams) as prompt:
            try:
                for keys, awaited in [("", "sql>"), *turns]:
                    os.write(ours, keys.encode())
                    seen = b""
                    while b"sql>" not in seen[seen.find(awaited.encode()) :]:
                        assert select.select([ours], [], [], 60)[0], seen
                        seen += os.read(ours, 4096)
                os.write(ours, b"\x04")
                assert prompt.wait(60) == 0
            finally:
                prompt.kill()

    converse(("select oops;\r", "error"), ("select sum(kilog\t)\rfrom harv\t;\r", "1234"))
    converse(("\x1b[A\r", "1234"))


def test_the_last_second_of_9999_is_shown(desk):
    assert desk.sql("select arrow_cast(253402300799000000, 'Timestamp(Microsecond, None)')") == [
        ["9999-12-31T23:59:59Z"]
    ]
