"""A model vendor's API on loopback, which replays a script to the vendor's real SDK."""

import json

from harness.site import Handler, Request, Server


class Vendor:
    """Answers each POST, whatever its path, with the next of `answers` as JSON.

    An answer may be a function of the request's JSON. Point the SDK at `url`. `requests` has what
    it sent, with `path` and `headers`, and `bodies` has their JSON. Past the end of the script the
    answer is HTTP 400, which no SDK retries.
    """

    address = None

    def __init__(self, *answers):
        self.answers = list(answers)
        self.requests = []
        self.connections = 0
        self._server = Server(self, 0, handler=Replayer)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()


class Replayer(Handler):
    def do_POST(self):
        vendor = self.server.site
        body = self.rfile.read(int(self.headers["Content-Length"]))
        vendor.requests.append(Request(self.command, self.path, self.headers, body))

        status, answer = 400, {"error": {"message": "The script has no more answers."}}
        if vendor.answers:
            status, answer = 200, vendor.answers.pop(0)
        if callable(answer):
            answer = answer(json.loads(body))
        self.respond(json.dumps(answer), status, {"Content-Type": "application/json"})
