"""`deskbox mcp` on raw lines, for what the official client would never send or do."""

import base64
import io
import itertools
import json
import queue
import re
import subprocess
import tempfile
import threading
from pathlib import Path

from PIL import Image

from harness.client import TIMEOUT_S
from harness.manager import DESKBOX, assert_no_sanitizer_report, clean_environment


def reaching(manager):
    return {"DESKBOX_URL": manager.url, "DESKBOX_TOKEN": manager.token}


class Result:
    def __init__(self, result):
        self.is_error = result["isError"]
        self.blocks = result["content"]
        self.text = self.blocks[0]["text"]
        handle = re.search(r'\{"handle": (\d+)\}', self.text)
        self.handle = handle and int(handle[1])

    @property
    def image(self):
        image = Image.open(io.BytesIO(base64.b64decode(self.blocks[1]["data"])))
        assert image.get_format_mimetype() == self.blocks[1]["mimeType"]
        return image.convert("RGB")


class McpServer:
    """Use it in `with`, which ends its input and checks that it exits cleanly."""

    def __init__(self, *flags, env, initialize=True, prefix=(), program=DESKBOX):
        self.log_file = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*prefix, program, "mcp", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log_file,
            env=clean_environment(**env),
            start_new_session=True,
        )
        self.ids = itertools.count(1)
        self.lines = queue.Queue()
        self.heard = []
        threading.Thread(target=self.read_lines, daemon=True).start()
        if initialize:
            self.answer_to(self.send("initialize", protocolVersion="2025-11-25"))

    def read_lines(self):
        with self.process.stdout as lines:
            for line in lines:
                self.lines.put(line)

    def log(self):
        return Path(self.log_file.name).read_text(errors="replace")

    def write(self, data):
        self.process.stdin.write(data if isinstance(data, bytes) else json.dumps(data).encode())
        self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def send(self, method, /, **params):
        request = {"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params}
        self.write(request)
        return request["id"]

    def receive(self):
        self.heard.append(json.loads(self.lines.get(timeout=TIMEOUT_S)))
        return self.heard[-1]

    def answers(self, request):
        return [message for message in self.heard if message["id"] == request]

    def answer_to(self, request):
        while not self.answers(request):
            self.receive()
        return self.answers(request)[0]

    def begin(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments)

    def cancel(self, request):
        params = {"requestId": request}
        self.write({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    def result_of(self, request):
        return Result(self.answer_to(request)["result"])

    def ask(self, tool, /, **arguments):
        """The first answer, which may be a handle."""
        return self.result_of(self.begin(tool, **arguments))

    def finish(self, result):
        """Follows handles to the last answer, whose text becomes that of them all."""
        texts = [result.text]
        while result.handle:
            result = self.ask("wait", handle=result.handle)
            texts.append(result.text)
        result.text = "\n".join(texts)
        return result

    def use(self, tool, /, **arguments):
        result = self.finish(self.ask(tool, **arguments))
        assert not result.is_error, result.text
        return result

    def refusal(self, tool, /, **arguments):
        result = self.finish(self.ask(tool, **arguments))
        assert result.is_error, result.text
        return result.text

    def session_id(self):
        return re.findall(r"Watch the session at \S+/sessions/([^/]+)/", self.log())[-1]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        was_running = self.process.returncode is None
        self.process.stdin.close()
        status = self.process.wait(TIMEOUT_S)
        log = self.log()
        self.log_file.close()
        print(log, end="")
        assert_no_sanitizer_report(log)
        assert status == 0 or not was_running, log
