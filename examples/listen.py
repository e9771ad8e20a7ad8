#!/usr/bin/env python3
"""Print every alert of a Crisol cluster as a line of JSON, also those that came while it was away.

    examples/listen.py bookmark.txt

The file keeps its place. Without one, it starts at the first alert. It needs the stock NATS client
(`pip install nats-py`), and an analyst's login is enough. CRISOL_SERVER names the cluster.
NATS_USER, NATS_PASSWORD and NATS_CA are as for `crisol`.
"""

import asyncio
import contextlib
import json
import os
import ssl
import sys
from pathlib import Path

import nats
from nats.aio.client import Client

TIMEOUT_SECONDS = 60
# It also asks unprompted, since a message that came during a break is not sent again.
ASK_EVERY_SECONDS = 10


async def catch_up(client: Client, bookmark: Path) -> None:
    since = bookmark.read_text() if bookmark.exists() else None
    kind, body = "alerts", {"added_since": since, "with": "id"}
    while True:
        reply = await client.request(
            f"crisol.ask.{kind}", json.dumps(body).encode(), TIMEOUT_SECONDS
        )
        page = json.loads(reply.data)
        if "error" in page:
            if page["error"]["code"] != "unknown_dataset":
                print("waiting:", page["error"]["message"], file=sys.stderr)
            return
        for alert in page["rows"]:
            print(json.dumps(alert, ensure_ascii=False), flush=True)
        if page["next"] is None:
            break
        kind, body = "page", {"next": page["next"]}
    # The bookmark moves last, so a crash can repeat alerts but never skips one.
    draft = bookmark.with_name(bookmark.name + ".new")
    draft.write_text(page["next_since"])
    draft.replace(bookmark)


async def main(bookmark: Path) -> None:
    authority = os.environ.get("NATS_CA")
    has_news = asyncio.Event()

    async def wake(_: object = None) -> None:
        has_news.set()

    async with await nats.connect(
        os.environ.get("CRISOL_SERVER", "nats://127.0.0.1:4222").split(","),
        user=os.environ.get("NATS_USER"),
        password=os.environ.get("NATS_PASSWORD"),
        tls=ssl.create_default_context(cafile=authority) if authority else None,
        max_reconnect_attempts=-1,
        reconnected_cb=wake,
    ) as client:
        await client.subscribe("crisol.alerts.>", cb=wake)
        while True:
            has_news.clear()
            try:
                await catch_up(client, bookmark)
            except nats.errors.Error as error:
                print("waiting:", error, file=sys.stderr)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(has_news.wait(), ASK_EVERY_SECONDS)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    asyncio.run(main(Path(sys.argv[1])))
