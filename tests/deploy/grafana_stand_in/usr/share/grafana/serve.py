"""Answers any request with the settings and files that Grafana would have been given."""

import json
import os
import ssl
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

PLACES = ["/etc/grafana/provisioning", "/var/lib/grafana/dashboards"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        paths = [path for place in PLACES for path in Path(place).rglob("*.*")]
        files = {str(path): path.read_text() for path in paths}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(files | dict(os.environ)).encode())


Path("/var/lib/grafana/grafana.db").touch()
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(os.environ["GF_SERVER_CERT_FILE"], os.environ["GF_SERVER_CERT_KEY"])
server = HTTPServer(("127.0.0.1", int(os.environ["GF_SERVER_HTTP_PORT"])), Handler)
server.socket = tls.wrap_socket(server.socket, server_side=True)
server.serve_forever()
