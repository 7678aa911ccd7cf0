"""A web server for test hosts. It dies at once on SIGTERM, so a request in flight is lost unless it was drained.

/ answers with the host's name, /slow/SECONDS does so later, and /health fails while the drained marker exists.
"""

import os
import socket
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path.startswith("/slow/"):
            time.sleep(float(self.path.removeprefix("/slow/")))
        drained = self.path == "/health" and os.path.exists("/var/lib/hostgrace/drained")
        body = socket.gethostname().encode()
        self.send_response(503 if drained else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


Server(("", int(sys.argv[1])), Handler).serve_forever()
