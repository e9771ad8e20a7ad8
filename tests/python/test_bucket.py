"""A bucket as the data folder, on a real S3 server."""

import contextlib
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from buckets import READER_ID
from console import EXAMPLES, serve
from crawling import document
from holdings import QUESTIONS, answers, ids, laptop, store_everything
from logs import Desk, codes
from rig import SAMPLES, wait_until


def disk_bytes(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*") if path.is_file())


def files(s3, address, kind):
    return {key for key in s3.sizes(address) if f"/{kind}/" in key}


def witness(number):
    """A word that only that paper has."""
    return "testigo" + str(number).translate(str.maketrans("0123456789", "ghijklmnop")) + "fin"


def write_papers(desk, folder, numbers, words=20):
    draw = random.Random(folder)
    for number in numbers:
        lines = (" ".join(draw.randbytes(4).hex() for _ in range(20)) for _ in range(words // 20))
        text = "</p><p>".join([*lines, witness(number)])
        name = f"BOE-A-2030-{number}"
        desk.write(f"{folder}/{name}.xml", document(name, "20300102", text))
    return desk.folder / folder


def test_every_command_works_and_another_laptop_sees_the_same(tmp_path, s3, site):
    address = s3.new_address() + "/año 2030"
    first, second = (laptop(tmp_path / name, address, s3.port) for name in "ab")
    token = store_everything(first, site)
    expected = answers(first)
    assert answers(second) == expected
    assert not list(tmp_path.glob("*/s3:")) and not list(tmp_path.glob("*/data"))

    local = Desk(tmp_path)
    local.run("ingest", "boe", SAMPLES)
    second.run("ingest", "samples", SAMPLES)
    for question in [QUESTIONS[1], QUESTIONS[4], QUESTIONS[6]]:
        own = ["samples" if word == "boe" else word for word in question]
        assert first.ask(*own)["rows"] == local.ask(*question)["rows"]

    joined = f"select count(*) from wells, '{EXAMPLES}/tables/farms.csv'"
    assert second.sql(joined)[0][0] > 0
    with serve(second) as console, console.client(token) as client:
        assert (
            client.post("/api/v1/find", json={"dataset": "boe", "query": "novedad"}).json()["total"]
            == 1
        )
    second.run("compact", "boe")
    second.run("export", "samples", "out")
    assert sorted(path.read_bytes() for path in second.folder.glob("out/*/*.xml")) == sorted(
        path.read_bytes() for path in SAMPLES.iterdir()
    )
    assert {row["status"] for row in first.ask("verify", "boe")["rows"]} == {"ok"}
    second.run("drop", "samples", "--yes")
    assert [row["name"] for row in first.ask("datasets")["rows"]] == [
        "alerts",
        "boe",
        "logs",
        "wells",
    ]
    assert address in first.refusal("find", "a", "samples")


def test_laptops_that_write_at_once_lose_nothing(tmp_path, s3):
    address = s3.new_address()

    def write(place):
        desk = laptop(tmp_path / str(place), address, s3.port)
        for turn in range(5):
            first = 100 * place + 10 * turn
            desk.run("ingest", "boe", write_papers(desk, f"in{turn}", range(first, first + 3)))
            desk.run(
                "ingest", "sales", desk.write(f"{place}-{turn}.csv", f"id,amount\n{first},1\n")
            )
        desk.run("user", "add", f"user{place}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, range(3)))
    reader = laptop(tmp_path / "reader", address, s3.port)
    assert len(ids(reader)) == 45 and reader.ask("describe", "boe")["commit"] == 15
    assert reader.sql("select count(distinct id), sum(amount) from sales") == [[15, 15]]
    assert reader.ask("user", "list")["total"] == 3


@pytest.fixture(scope="module")
def papers(s3, tmp_path_factory):
    """The address of 2,400 documents in three segments."""
    address = s3.new_address()
    desk = laptop(tmp_path_factory.mktemp("papers"), address, s3.port)
    for part in range(3):
        desk.run(
            "ingest",
            "boe",
            write_papers(desk, f"in{part}", range(800 * part, 800 * part + 800), 600),
        )
    return address


def test_a_first_question_fetches_little_and_a_second_only_the_catalog(tmp_path, s3, wire, papers):
    desk = laptop(tmp_path, papers, wire.port)
    desk.variables["AWS_ACCESS_KEY_ID"] = READER_ID
    for question in [["search", witness(1234)], ["find", witness(77)]]:
        wire.requests.clear()
        cold = desk.ask(*question, "boe")
        assert cold["total"] == 1 and not cold["warnings"]
        assert sum(it.reply_bytes for it in wire.requests) < sum(s3.sizes(papers).values()) / 40
        assert len(wire.requests) < 70
        wire.requests.clear()
        assert desk.ask(*question, "boe")["rows"] == cold["rows"]
        assert [(it.method, it.path.rsplit("/", 2)[1]) for it in wire.requests] == [
            ("GET", "catalog")
        ]
    assert desk.ask("drop", "boe", "--yes", exits=3)["error"]["code"] == "denied"


def test_copies_are_checked_and_bounded(tmp_path, s3, papers):
    desk = laptop(tmp_path, papers, s3.port)
    questions = [["search", "abc.?d", "boe", "--all"], ["sql", "select sum(length(xml)) from boe"]]
    expected = [desk.ask(*question)["rows"] for question in questions]
    for verifies in [False, True]:
        if verifies:
            desk.run("verify", "boe")
        for path in (tmp_path / "cache").glob("crisol/buckets/*/copies/*/*/*"):
            path.write_bytes(
                bytes(
                    byte ^ (at % 3001 == 7) for at, byte in enumerate(path.read_bytes()[:200_000])
                )
            )
        assert [desk.ask(*question)["rows"] for question in questions] == expected
    assert disk_bytes(tmp_path / "cache") > 10 << 20

    small = laptop(tmp_path / "small", papers, s3.port)
    small.variables["CRISOL_LOCAL_COPIES"] = "2MiB"
    assert [small.ask(*question)["rows"] for question in questions] == expected
    small.run("ingest", "more", write_papers(small, "in", range(800), 600))
    assert disk_bytes(small.folder / "cache") <= 2 << 20
    assert small.ask("find", witness(5), "more")["total"] == 1


def test_damage_in_the_bucket_is_mended_or_named(tmp_path, s3):
    address = s3.new_address()
    laptop(tmp_path / "a", address, s3.port).run("ingest", "boe", SAMPLES)
    for key in files(s3, address, "indexes"):
        s3.write(key, b"x" + s3.read(key)[1:])
    mending, later, last = (laptop(tmp_path / name, address, s3.port) for name in "bcd")
    answer = mending.ask("search", "indulta", "boe")
    assert answer["total"] == 3 and set(codes(answer)) == {"index_rebuilt"}
    assert codes(later.ask("search", "indulta", "boe")) == []

    (segment,) = files(s3, address, "segments")
    s3.write(segment, bytes(len(s3.read(segment))))
    error = last.ask("search", "indulta", "boe", exits=3)["error"]
    assert error["code"] == "damaged" and address in error["message"]
    assert codes(laptop(tmp_path / "a", address, s3.port).ask("verify", "boe")) == ["restored"]
    assert last.ask("search", "indulta", "boe")["total"] == 3


def test_nothing_is_collected_while_another_machine_may_read_it(tmp_path, s3, wire):
    address, grace = s3.new_address(), "bucket-grace-seconds=return(3)"
    writer = laptop(tmp_path / "writer", address, s3.port)
    writer.variables["FAILPOINTS"] = grace
    writer.run("ingest", "boe", SAMPLES)
    writer.run("ingest", "stays", SAMPLES)
    (old,) = (key for key in files(s3, address, "segments") if "/boe/" in key)
    s3.write(
        old.replace("/boe/segments/", "/stays/notes/").replace(".parquet", "-mine.txt"), b"mine"
    )
    orphan = old.replace("/boe/", "/stays/")
    s3.write(orphan, b"what a killed write left")

    def collect_until(holds):
        wait_until(lambda: writer.run("datasets") and holds())

    reader = laptop(tmp_path / "reader", address, wire.port)
    slow = f"{grace};task=sleep(20000)"
    with reader.start("search", "indulta", "boe", "--format", "csv", FAILPOINTS=slow) as reading:
        wait_until(lambda: any("/manifests/" in it.path for it in wire.requests))
        writer.run("drop", "boe", "--yes")
        collect_until(lambda: orphan not in s3.sizes(address))
        assert reading.poll() is None and old in s3.sizes(address)
        assert reading.communicate()[0].count("BOE-A-") >= 3 and reading.returncode == 0
    collect_until(lambda: not any("/objects/boe/" in key for key in s3.sizes(address)))
    assert len(files(s3, address, "notes")) == 1
    shutil.rmtree(reader.folder / "cache")
    assert reader.ask("search", "indulta", "stays")["total"] == 3


def test_a_writer_that_slept_past_its_lease_publishes_nothing_that_is_gone(tmp_path, s3, wire):
    address = s3.new_address()
    other = laptop(tmp_path / "other", address, s3.port)
    other.variables["FAILPOINTS"] = "bucket-grace-seconds=return(1)"
    other.run("ingest", "boe", SAMPLES)
    sleeper = laptop(tmp_path / "sleeper", address, wire.port)
    wire.fault = lambda it: "slow" if it.method == "PUT" and "/manifests/" in it.path else None
    with (
        sleeper.start("ingest", "boe", write_papers(sleeper, "in", [1])) as writing,
        contextlib.ExitStack() as then,
    ):
        then.callback(writing.send_signal, signal.SIGCONT)
        wait_until(lambda: any(wire.fault(it) for it in wire.requests))
        writing.send_signal(signal.SIGSTOP)
        wait_until(lambda: other.run("datasets") and len(files(s3, address, "segments")) == 1)
        then.close()
        assert "run the command again" in writing.communicate()[1]
    assert len(ids(other)) == 8
