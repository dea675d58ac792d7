"""An OTLP/HTTP endpoint that appends each request's body, in hex, to the file that it is given."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        with open(sys.argv[1], "a") as file:
            print(self.rfile.read(int(self.headers["Content-Length"])).hex(), file=file)
        self.send_response(200)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("", 4318), Receiver).serve_forever()
