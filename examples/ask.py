#!/usr/bin/env python3
"""Ask a Crisol cluster with the stock NATS client (`pip install nats-py`), and print every row.

    examples/ask.py search '{"dataset": "boe", "pattern": "Real Decreto.* indult.*", "all": true}'
    examples/ask.py report '{"dataset": "boe", "report": "signatures", "by": "minister"}'

CRISOL_SERVER names the cluster. NATS_USER, NATS_PASSWORD and NATS_CA are as for `crisol`.
"""

import asyncio
import json
import os
import ssl
import sys

import nats

TIMEOUT_SECONDS = 600


async def main(kind: str, body: str) -> None:
    authority = os.environ.get("NATS_CA")
    async with await nats.connect(
        os.environ.get("CRISOL_SERVER", "nats://127.0.0.1:4222").split(","),
        user=os.environ.get("NATS_USER"),
        password=os.environ.get("NATS_PASSWORD"),
        tls=ssl.create_default_context(cafile=authority) if authority else None,
        max_reconnect_attempts=1,
    ) as client:
        while True:
            reply = await client.request(f"crisol.ask.{kind}", body.encode(), TIMEOUT_SECONDS)
            page = json.loads(reply.data)
            if "error" in page:
                sys.exit(f"{page['error']['code']}: {page['error']['message']}")
            for row in page["rows"]:
                print(json.dumps(row, ensure_ascii=False))
            if page["next"] is None:
                break
            kind, body = "page", json.dumps({"next": page["next"]})
    for warning in page["warnings"]:
        print("warning:", warning["message"], file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
