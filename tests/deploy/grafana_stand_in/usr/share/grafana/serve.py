"""Answers a GET with the settings and files that Grafana would have been given, and passes a
data source's query on to the Prometheus that those name."""

import json
import os
import re
import ssl
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

PLACES = ["/etc/grafana/provisioning", "/var/lib/grafana/dashboards"]
LOGIN = b64encode(f"admin:{os.environ['GF_SECURITY_ADMIN_PASSWORD']}".encode()).decode()


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        paths = [path for place in PLACES for path in Path(place).rglob("*.*")]
        self.reply(200, {str(path): path.read_text() for path in paths} | dict(os.environ))

    def do_POST(self):
        (query,) = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["queries"]
        source = Path(PLACES[0], "datasources", "crisol.yml").read_text()
        if self.headers["Authorization"] != f"Basic {LOGIN}":
            return self.reply(401, {"message": "Invalid username or password"})
        if self.path != "/api/ds/query" or f"uid: {query['datasource']['uid']}\n" not in source:
            return self.reply(404, {"message": "Not found"})
        if Path("/var/lib/grafana/no-plugin").exists():
            return self.reply(404, {"message": "Plugin not registered"})
        prometheus = re.search(r"url: (\S+)", source)[1]
        with urlopen(f"{prometheus}/api/v1/query?{urlencode({'query': query['expr']})}") as answer:
            samples = [series["value"] for series in json.load(answer)["data"]["result"]]
        frames = [{"data": {"values": [[1000 * time], [float(value)]]}} for time, value in samples]
        self.reply(200, {"results": {query["refId"]: {"status": 200, "frames": frames}}})


Path("/var/lib/grafana/grafana.db").touch()
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(os.environ["GF_SERVER_CERT_FILE"], os.environ["GF_SERVER_CERT_KEY"])
server = HTTPServer(("127.0.0.1", int(os.environ["GF_SERVER_HTTP_PORT"])), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
