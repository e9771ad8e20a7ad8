"""`crisol stream run`: its windows, its two syntaxes, and files as they really come."""

import gzip
import json
import os
import subprocess
from collections import Counter
from fractions import Fraction

import pytest
from logs import codes
from pyoxigraph import RdfFormat, parse, serialize
from rdf import LOAD, PREFIX, STAMP, XSD, at, flat, nquads, oxigraph, quads, query, readings, stamp

EVENTS = readings(20)
VALUES = ("SELECT ?v", "?x :v ?v")
TUMBLING = query(*VALUES, window="RANGE PT10S")


def values(*seconds):
    return nquads([(second, [("x", "v", place)]) for place, second in enumerate(seconds)])


def replay(desk, text, events, *options, exits=0, name="in.nq"):
    files = desk.write("q.rq", text), desk.write(name, events)
    return desk.ask("stream", "run", *files, *options, exits=exits)


def rows(*arguments, **options):
    return flat(replay(*arguments, **options)["rows"])


@pytest.mark.parametrize("operator", ["RSTREAM", "ISTREAM", "DSTREAM"])
@pytest.mark.parametrize(
    "parts",
    [
        LOAD,
        ("SELECT ?service", "[] :of ?service ; :load ?load FILTER (?load > 60)", ""),
        ("SELECT ?r", "?r :load ?load", "ORDER BY DESC(?load) ?r LIMIT 3"),
        ("SELECT ?r", "?r :of ?s ; :load ?l FILTER NOT EXISTS { [] :of ?s ; :load 99 }", ""),
    ],
)
def test_any_number_of_engines_gives_the_rows_of_oxigraph(desk, operator, parts):
    text, expected = query(*parts, operator=operator), oxigraph(*parts, EVENTS, operator=operator)
    found = [rows(desk, text, nquads(EVENTS), "--engines", n, "--groups", "2") for n in "1258"]
    assert expected and Counter(found[0]) == expected
    assert all(other == found[0] for other in found)


def test_a_file_of_many_blocks(desk):
    events = readings(60, each=100)
    answer = replay(desk, query(*LOAD), nquads(events))
    assert Counter(flat(answer["rows"])) == oxigraph(*LOAD, events)
    assert (answer["searched"], answer["stats"]["triples"], codes(answer)) == (6000, 24000, [])


@pytest.mark.parametrize(
    "text",
    [
        "REGISTER QUERY load-1 COMPUTED EVERY 2s AS P S FROM STREAM :s [RANGE 6s STEP 2s] { W } R",
        "P register stream Out as S from stream <http://t/s>[range 6 SEC step 2000ms] { W } R",
        "P S FROM NAMED STREAM :s [RANGE 6s STEP 2s] { GRAPH :s { W } } R # FROM STREAM",
        "P S FROM NAMED WINDOW <w> ON STREAM :s [RANGE PT6S SLIDE PT2S] { window ?w { W } } R",
    ],
)
def test_every_spelling_is_the_same_query(desk, text):
    words = dict(zip("PSWR", [PREFIX, *LOAD], strict=True))
    text = " ".join(words.get(word, word) for word in text.split(" "))
    assert Counter(rows(desk, text, nquads(EVENTS))) == oxigraph(*LOAD, EVENTS)


def test_files_as_they_are_saved_give_the_same_rows(desk):
    clean, named = nquads(EVENTS), [(f"e{n}", *event) for n, event in enumerate(EVENTS)]
    stamps = [stamp(name, second) for name, second, _ in named]
    graphs = [quads(name, triples) for name, _, triples in named]
    trig = serialize(parse(clean, RdfFormat.N_QUADS), format=RdfFormat.TRIG)
    inside = [stamp(name, second)[:-2] + f"<http://t/{name}> .\n" for name, second, _ in named]
    files = {
        "windows.NQ": "\ufeff# saved\r\n\r\n" + clean.replace("\n", "\r\n").rstrip(),
        "joined.nq": clean.replace("\n<http://t/e9>", "\n\ufeff<http://t/e9>"),
        "relative.trig": trig.replace(b"<http://t/e", b"<e"),
        "wide.nq": clean.encode("utf-16"),
        "packed.nq.gz": gzip.compress(clean.encode()),
        "stamps-first.nq": "".join(stamps + graphs),
        "stamps-last.nq": "".join(graphs + stamps),
        "stamps-inside.nq": "".join(map(str.__add__, graphs, inside)),
        "no-zone.nq": clean.replace('Z"', '"'),
        "madrid.nq": clean.replace("T09:", "T10:").replace('Z"', '+01:00"'),
        "events.trig": trig,
        "trig.txt": trig,
        "nquads.txt": clean,
    }
    expected = oxigraph(*LOAD, EVENTS)
    for name, content in files.items():
        answer = replay(desk, "\ufeff" + query(*LOAD).replace("\n", "\r\n"), content, name=name)
        assert (Counter(flat(answer["rows"])), codes(answer)) == (expected, []), name


def test_several_files_are_merged_by_time(desk):
    for part in range(3):
        desk.write(f"services/{part}.nq", nquads(EVENTS[part::3]))
    answer = desk.ask("stream", "run", desk.write("q.rq", query(*LOAD)), "services")
    assert (Counter(flat(answer["rows"])), codes(answer)) == (oxigraph(*LOAD, EVENTS), [])


def test_windows_are_half_open_and_start_at_multiples_of_the_step(desk):
    assert rows(desk, TUMBLING, values(0, 9.9999, 10)) == [(0, 10, 0), (0, 10, 1), (10, 20, 2)]
    odd, sparse = (query(*VALUES, window=it) for it in ["RANGE 5s STEP 2s", "RANGE 1s STEP 3s"])
    assert rows(desk, odd, values(4.5)) == [(0, 5, 0), (2, 7, 0), (4, 9, 0)]
    answer = replay(desk, sparse, values(0, 2, 3, 1))
    assert (flat(answer["rows"]), codes(answer)) == ([(0, 1, 0), (3, 4, 2)], [])


def test_late_events_are_counted_and_lateness_lets_them_in(desk):
    events = values(5, 1, 13, 8, 11)
    answer = replay(desk, TUMBLING, events)
    assert [row["v"] for row in answer["rows"]] == [0, 1, 2, 4]
    assert answer["stats"]["late_events"] == 1
    assert "--lateness 4s" in answer["warnings"][0]["message"]
    answer = replay(desk, TUMBLING, events, "--lateness", "4s")
    assert ([row["v"] for row in answer["rows"]], codes(answer)) == ([0, 1, 3, 2, 4], [])
    sliding = query(*VALUES, window="RANGE 10s STEP 5s")
    assert [row[:2] for row in rows(desk, sliding, values(11, 8)) if row[2] == 1] == [(5, 15)]


def test_empty_windows_count_and_a_gap_of_years_is_quick(desk):
    count = query("SELECT (COUNT(*) AS ?n)", "?x :v ?v", window="RANGE 1s")
    assert rows(desk, count, values(0, 3)) == [(0, 1, 1), (1, 2, 0), (2, 3, 0), (3, 4, 1)]
    gone = query(*VALUES, window="RANGE 1s", operator="DSTREAM")
    assert rows(desk, gone, values(0, 10**9)) == [(1, 2, 0)]
    answer = replay(desk, count, values(0, 10**9), "--limit", "1", "--engines", "1")
    assert (answer["total"], codes(answer)) == (10_002, ["windows_skipped"])


def test_two_streams_with_their_own_windows(desk):
    text = f"""{PREFIX}SELECT ?v ?limit
        FROM NAMED WINDOW :fast ON :values [RANGE PT5S]
        FROM NAMED WINDOW :slow ON <http://t/all/limits> [RANGE PT10S]
        {{ WINDOW :fast {{ ?x :v ?v }} WINDOW :slow {{ ?x :limit ?limit }} }}"""
    desk.write("q.rq", text), desk.write("v.nq", values(1, 7, 12, 17))
    desk.write("l.nq", nquads([(2, [("x", "limit", 50)]), (11, [("x", "limit", 60)])]))
    answer = desk.ask("stream", "run", "q.rq", "http://t/all/limits=l.nq", "values=v.nq")
    assert flat(answer["rows"]) == [(0, 10, 1, 50), (0, 15, 2, 50), (10, 20, 3, 60)]
    assert "names no stream" in desk.refusal("stream", "run", "q.rq", "v.nq")
    assert "`limits` has no input" in desk.refusal("stream", "run", "q.rq", ":values=v.nq")


@pytest.mark.parametrize("name", ["model.ttl", "model.owl", "model.jsonld"])
def test_subclasses_and_subproperties_apply_to_the_stream(desk, name):
    turtle = f"""{PREFIX}PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
        :Pg rdfs:subClassOf :Sql . :Sql rdfs:subClassOf :Db . :Db rdfs:subClassOf :Sql .
        :pooled rdfs:subPropertyOf :open . :open rdfs:subPropertyOf :v .
        :is rdfs:subPropertyOf <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> ."""
    syntax = {"ttl": RdfFormat.TURTLE, "owl": RdfFormat.RDF_XML, "jsonld": RdfFormat.JSON_LD}
    desk.write(name, serialize(parse(turtle, RdfFormat.TURTLE), format=syntax[name[6:]]))
    triples = [
        ("a", "is", "Pg"),
        ("a", "pooled", 1),
        ("a", "v", 1),
        ("b", "is", "X"),
        ("b", "v", 2),
    ]
    text = query("SELECT ?v", "?x a :Db ; :v ?v", window="RANGE 1s")
    assert rows(desk, text, nquads([(0, triples)]), "--static", name) == [(0, 1, 1)]


def test_values_keep_their_types_and_now_is_the_windows_end(desk):
    literals = [
        f'"{text}"^^<{XSD}{kind}>' for text, kind in [("1.50", "decimal"), ("1", "boolean")]
    ]
    triples = [("_:b", "v", it) for it in [*literals, '"=año"@es', f'"0.1"^^<{XSD}float>']]
    text = query("SELECT ?x ?v ?none (NOW() AS ?now)", "?x :v ?v", "ORDER BY ?v", "RANGE 1s")
    found = rows(desk, text, nquads([(0, triples)]))
    assert [row[2:] for row in found] == [
        ("_:f0_b", v, None, at(1)) for v in [0.1, 1.5, True, "=año"]
    ]
    assert ",'=año," in desk.run("stream", "run", "q.rq", "in.nq", "--format", "csv")


def test_products_and_quotients_are_cut_to_18_places_and_never_lost(desk):
    def cut(number):
        return Fraction(int(number * 10**18), 10**18)

    numbers = ["0.0", "2.5", "-0.333333333333333333", "1000.0", "-987654321.123456789123456789"]
    text = query(
        "SELECT (STR(?a) AS ?l) (STR(?b) AS ?r) (STR(?a * ?b) AS ?p) (STR((?a + 0) / ?b) AS ?q)",
        "?x :v ?a, ?b",
        window="RANGE 1s",
    )
    events = nquads([(0, [("x", "v", f'"{it}"^^<{XSD}decimal>') for it in numbers])])
    found = [[it and Fraction(it) for it in row[2:]] for row in rows(desk, text, events)]
    assert len(found) == len(numbers) ** 2
    for a, b, product, quotient in found:
        assert (product, quotient) == (cut(a * b), cut(a / b) if b else None)


def test_a_mean_can_be_scaled_and_other_numbers_keep_their_types(desk):
    events = nquads([(0, [("x", "v", it) for it in [1, 2, 7]])])
    text = query(
        "SELECT (MAX(?v) AS ?m)", "?x :v ?v", "HAVING (MAX(?v) > 1.5 * AVG(?v))", "RANGE 1s"
    )
    assert rows(desk, text, events) == [(0, 1, 7)]
    single = f'"0.5"^^<{XSD}float>'
    cases = {"2 * 3": "integer", "6 / 3": "decimal", "2 * 1e0": "double", "1e0 / 0": "double"}
    cases |= {f"1.5 / {single}": "float", f"1e0 * {single}": "double", "1 / 0": None}
    for expression, kind in cases.items():
        text = query(
            f"SELECT DISTINCT (DATATYPE(1 * {expression}) AS ?t)", "?x :v ?v", "", "RANGE 1s"
        )
        assert rows(desk, text, events) == [(0, 1, kind and XSD + kind)]


@pytest.mark.parametrize("is_nested", [False, True])
def test_counts_leave_out_errors_and_what_blank_nodes_matched(desk, is_nested):
    counts = "SELECT (COUNT(?v + 1) AS ?numbers) (COUNT(DISTINCT *) AS ?rows) (COUNT(*) AS ?all)"
    parts = ("SELECT ?numbers ?rows ?all", f"{{ {counts} {{ [] :v ?v }} }}")
    text = query(*(parts if is_nested else (counts, "[] :v ?v")), window="RANGE 1s")
    triples = [("a", "v", 1), ("b", "v", 1), ("c", "v", 2), ("d", "v", '"down"')]
    assert rows(desk, text, nquads([(0, triples)]), "--engines", "3") == [(0, 1, 3, 3, 4)]


def test_a_solution_that_lasts_is_constructed_once_with_its_blank_nodes(desk):
    def changes(operator):
        text = query("CONSTRUCT { [] :about ?x }", "?x :v ?v", "", "RANGE 1s", operator)
        return [(row[0], row[2], row[4][-1]) for row in rows(desk, text, events)]

    seconds = [["b"], ["a", "b"], ["a", "a"], ["a"]]
    events = nquads(
        [(s, [(x, "v", s * 9 + n) for n, x in enumerate(it)]) for s, it in enumerate(seconds)]
    )
    new, gone = changes("ISTREAM"), changes("DSTREAM")
    assert [(second, x) for second, _, x in new] == [(0, "b"), (1, "a"), (2, "a")]
    assert gone == [(2, *new[0][1:]), (3, *new[2][1:])]
    assert len({node for _, node, _ in changes("RSTREAM")}) == 6


def test_construct_gives_each_triple_once(desk):
    text = query("CONSTRUCT { ?x a :Busy ; :at [ :v ?v ] . ?v :no ?x }", "?x :v ?v", "", "RANGE 5s")
    found = replay(desk, text, values(0, 1))["rows"]
    triples = list(parse("\n".join(row["triple"] for row in found), RdfFormat.N_TRIPLES))
    assert len(set(triples)) == len(found) == 5
    assert [row["object"] for row in found if row["predicate"] == "http://t/v"] == [0, 1]


@pytest.mark.parametrize(
    ("pattern", "engines", "said"),
    [
        ("?r :of ?s ; :load ?l . ?s :owner ?o", 5, "copied to every engine: it lacks the key"),
        ("?r :of ?s MINUS { ?r :muted true }", 5, "partitioned by its subject"),
        ("?r :needs+ ?s", 1, "property path"),
        ("?r :of ?s . ?s :in* ?t", 1, "property path"),
        ("?r :p ?s FILTER NOT EXISTS { ?a :p ?b FILTER (?b > ?s) }", 1, "negated"),
        ("{ SELECT ?r { ?r :of ?s } LIMIT 2 }", 1, "LIMIT"),
        ("?r :of ?s FILTER (RAND() < 0.5)", 1, "RAND"),
    ],
)
def test_explain_says_how_a_query_is_split_and_why(desk, pattern, engines, said):
    desk.write("q.rq", query("SELECT ?r", pattern))
    answer = desk.ask("stream", "run", "q.rq", "--explain", "--engines", "5")
    assert answer["stats"]["engines"] == engines
    assert said in json.dumps(answer["rows"][:1] if engines == 1 else answer["rows"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("# nothing", "is empty"),
        ("SELECT * { ?a ?b ?c }", "names no window"),
        (query(*VALUES, window="RANGE 10"), "a length of time"),
        (query(*VALUES, window="RANGE 0s"), "a length of time"),
        (query(*VALUES, window="RANGE P1M"), "a length of time"),
        (query(*VALUES, window="RANGE TRIPLES 5"), "count of triples"),
        (query(*VALUES, window="RANGE 9d STEP 1ms"), "100000 steps"),
        (query("SELECT ?v", "?x :v"), "at 3:"),
        (query("SELECT ?v", "?x ex:v ?v"), "prefix `ex:`"),
        (query("SELECT ?window_end", "?x :v ?window_end"), "rename the variable"),
        (query("SELECT ?v", "GRAPH ?g { ?x :v ?v }"), "inside another"),
        (query("SELECT ?v", "SERVICE :far { ?x :v ?v }"), "SERVICE"),
        (query("SELECT ?v FROM :model", "?x :v ?v"), "--static"),
        (query("SELECT ?v", "?x :v ?v FILTER (:f(?v))"), "http://t/f"),
        (query("SELECT ?v (COUNT(*) AS ?n)", "?x :v ?v"), "variable that is unbound"),
        (query("SELECT (timestamp(?x) AS ?t)", "?x :v ?v"), "cannot use timestamp"),
        (query("ASK", "?x :v ?v"), "SELECT or CONSTRUCT"),
        (query(*VALUES).replace("{ WINDOW :w", "{ WINDOW :x"), "no such window"),
        (query(*VALUES).replace("{ WINDOW :w", "{"), "no pattern"),
        (query("SELECT ?v", "FILTER " + "(" * 9999), "nests"),
        (query("SELECT ?v", "FILTER (" + "1+" * 9999 + "1)"), "2000 words"),
        (query("SELECT ?v", " " * 70_000), "64 KiB"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_query_is_refused_with_its_cause(desk, text, said):
    assert said in replay(desk, text, values(0), exits=2)["error"]["message"]


def test_a_query_at_the_limits_runs(desk):
    for condition in ["?v" + "+0" * 950, "ABS(" * 12 + "?v" + ")" * 12, "(" * 12 + "?v" + ")" * 12]:
        text = query("SELECT ?v", f"?x :v ?v FILTER ({condition} = 1)", window="RANGE 9s")
        assert rows(desk, text, values(0, 1), "--timeout", "60s") == [(0, 9, 1)]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("<http://t/x> <http://t/v> <http://t/y> <http://t/e0> junk\n", "line 5:"),
        (quads("lost", [("x", "v", 9)]), "<http://t/lost> has no time"),
        ("<http://t/x> <http://t/v> <http://t/a b> <http://t/e0> .\n", "line 5:"),
        (f'<http://t/g> {STAMP} "14/03/2030" .\n', "14/03/2030"),
        ('<http://t/x> <http://t/v> "a\xf1o" <http://t/e0> .\n', "--encoding"),
    ],
)
def test_a_fault_is_named_and_the_rest_is_run(desk, line, said):
    events = values(0, 1) + line + nquads([(2, [("x", "v", 2)])], first=2)
    answer = replay(desk, TUMBLING, events.encode("latin-1"), exits=2)
    assert [row["v"] for row in answer["rows"]] == [0, 1, 2]
    assert said in answer["refused"][0]["message"]


def test_a_graphs_name_is_used_again_only_where_its_time_is_clear(desk):
    events = [(stamp("g", second), quads("g", [("x", "v", second)])) for second in [1, 11]]
    assert rows(desk, TUMBLING, "".join(a + b for a, b in events)) == [(0, 10, 1), (10, 20, 11)]
    answer = replay(desk, TUMBLING, "".join(b + a for a, b in events), exits=2)
    assert flat(answer["rows"]) == [(0, 10, 1)] and "two times" in answer["refused"][0]["message"]


def test_a_time_with_no_graph_is_a_heartbeat_only_at_the_end(desk):
    count, beat = query("SELECT (COUNT(*) AS ?n)", "?x :v ?v", window="RANGE 5s"), stamp("dump", 7)
    assert rows(desk, count, values(1) + beat) == [(0, 5, 1), (5, 10, 0)]
    about = "<http://t/dump> <http://t/by> <http://t/x> .\n"
    for events in [beat + values(1), values(1) + about + beat]:
        answer = replay(desk, count, events)
        assert (flat(answer["rows"]), codes(answer)) == ([(0, 5, 1)], ["unstamped_triples"])


def test_static_patterns_without_static_data_get_a_warning(desk):
    text = TUMBLING.replace("WHERE {", "WHERE { ?x a :Db")
    assert codes(replay(desk, text, values(1))) == ["no_static_data"]


def test_a_file_without_events_is_refused(desk):
    for name, content in [("a.ttl", PREFIX + ":x :v 1 ."), ("b.nq", os.urandom(1 << 20))]:
        assert replay(desk, TUMBLING, content, name=name, exits=2)["refused"]
    assert "cannot read" in desk.refusal("stream", "run", "q.rq", "absent.nq")
    assert codes(replay(desk, TUMBLING, "")) == ["empty_input"]
    assert "no triple" in desk.refusal("stream", "run", "q.rq", "in.nq", "--static", "in.nq")


def test_open_windows_have_a_bound(desk):
    text, events = query(*LOAD, window="RANGE 1h"), nquads(readings(60, each=100))
    assert (
        "--memory" in replay(desk, text, events, "--memory", "100KB", exits=2)["error"]["message"]
    )


def test_a_pipe_gives_each_window_as_it_closes(desk):
    command = [os.environ["CRISOL"], "stream", "run", desk.write("q.rq", TUMBLING), "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, "--format", "jsonl"], env=desk.variables, **pipes) as process:
        print(values(0, 10), file=process.stdin, flush=True)
        assert json.loads(process.stdout.readline())["v"] == 0
        assert json.loads(process.communicate()[0])["v"] == 1
    assert process.returncode == 0


def test_a_long_group_of_triples_gives_the_rows_of_a_short_one(desk):
    short = "?r :of ?service ; :load ?load"
    long = (
        "?r :of ?service . " + "".join(f"?r :load ?v{n} . " for n in range(100)) + "?r :load ?load"
    )
    found = rows(desk, query(LOAD[0], long, LOAD[2]), nquads(EVENTS), "--engines", "3")
    assert Counter(found) == oxigraph(LOAD[0], short, LOAD[2], EVENTS)
