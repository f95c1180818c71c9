"""The local page's server, without a browser."""

import asyncio
import json
import socket
from http.client import HTTPConnection
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest

import scorecard_db as sdb
from tests.editor.serving import served


@pytest.fixture(scope="module")
def page(first, book, tmp_path_factory):
    with served(
        first, book.assign(surname=[f"Person {each}" for each in book["id"]]), tmp_path_factory.mktemp("page")
    ) as page:
        yield page


def status(page, path=None, **headers):
    address = urlsplit(page.address)
    connection = HTTPConnection(address.hostname, address.port)
    connection.request("GET", path or f"/?{address.query}", headers=headers)
    return connection.getresponse().status


def exchange(page, *requests, origin=None):
    """Every message that answers the requests."""

    async def talk():
        messages = []
        async with (
            aiohttp.ClientSession() as client,
            client.ws_connect(page.address.replace("/?", "/socket?"), origin=origin) as channel,
        ):
            for request in [*requests, {"action": "sql", "keywords": {"dialect": "duckdb", "source": "t"}}]:
                await channel.send_str(request if isinstance(request, str) else json.dumps(request))
            while not messages or messages[-1]["type"] != "sql":
                messages.append(await channel.receive_json(timeout=60))
        return messages

    return asyncio.run(talk())


def of_type(messages, kind):
    return [message for message in messages if message["type"] == kind]


def test_it_listens_on_loopback_alone(page):
    listening = [each.laddr for each in psutil.Process(page.process.pid).net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", urlsplit(page.address).port)]


def test_it_needs_its_token_its_host_and_its_origin(page):
    address = urlsplit(page.address)
    assert status(page) == status(page, Host=f"localhost:{address.port}") == 200
    assert status(page, Origin=f"http://{address.netloc}") == 200
    for path in ("/", "/?token=", "/?token=%C3%A9", f"/?{address.query[:-1]}", "/socket", "/card.json"):
        assert status(page, path) == 403
    assert status(page, f"/card.json?{address.query}") == 404
    assert status(page, Host=f"bank.example:{address.port}") == 403
    for origin in ("http://bank.example", "null", "http://127.0.0.1:1"):
        assert status(page, Origin=origin) == 403
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        exchange(page, origin="http://bank.example")


def test_bad_requests_are_refused_and_only_the_output_is_written(page):
    version = of_type(exchange(page, {"action": "show"}), "state")[-1]["version"]
    split = {"action": "split", "keywords": {"variable": "age", "at": "50"}, "version": version}
    bad = [
        "{not json",
        [],
        {"action": "close"},
        {"action": "save", "keywords": {"path": "other.json"}},
        split | {"keywords": {"variable": "age"}},
        split | {"keywords": {"variable": ["age"], "at": {}}},
    ]
    messages = exchange(page, *bad, split, split)
    refusals = [message["text"] for message in of_type(messages, "refused")]
    assert len(refusals) == len(bad) + 1
    assert "changed before this edit arrived" in refusals[-1]
    assert [edit.action for edit in sdb.load(page.out).record.edits] == ["split"]
    assert {path.name for path in page.out.parent.iterdir()} == {"card.json", "loans.parquet", "edited.json"}


def test_it_sends_aggregates_that_match_the_rows(page, book):
    names = ["surname", "id", "region", "purpose", "income"]
    messages = exchange(page, *({"action": "choose", "keywords": {"variable": name}} for name in names))
    assert "Person" not in json.dumps(messages)
    income, late = of_type(messages, "state")[-1]["variable"], book[book["applied"] >= "2024-09-01"]
    assert sum(each["samples"][2]["rows"] for each in income["fine"]) == late["income"].count()
    assert income["bins"][0]["samples"][2]["rate"] == pytest.approx(late["bad"][late["income"] < 20_000].mean())
    rich = book[book["income"] >= 50_000]
    by_quarter = rich.groupby(rich["applied"].dt.to_period("Q"))["bad"].mean()
    assert income["periods"]["rates"][3] == pytest.approx(by_quarter.tolist())


@pytest.mark.parametrize(("out", "message"), [("card.json", "also an input"), ("loans.csv", "also an input")])
def test_no_input_is_the_output(cli, folder, out, message):
    finished = cli("edit", "card.json", "loans.csv", "--out", out)
    assert finished.status == 1
    assert message in finished.err


def test_a_port_in_use_is_refused(cli, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = cli("edit", "card.json", "loans.csv", "--out", "edited.json", "--port", taken.getsockname()[1])
    assert finished.status == 1
    assert "cannot listen on port" in finished.err
