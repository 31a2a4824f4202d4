"""The TypeScript package, driven from a test: its objects live in one Node process.

with Node() as node:
    client = node.new("deskbox", "Deskbox", {"url": manager.url, "token": manager.token})
    box = client.create({"kind": "shell"})
    box.call("file.write", {"path": "/tmp/a", "data": b"a"})
    box.exec.run({"command": "true"})
    box.id.value()

Calls are awaited. Plain data crosses as JSON and bytes as Uint8Array. Any other object comes as a
Remote, which can be passed back. A Python function becomes an async function. What is thrown is
raised as NodeError.
"""

import base64
import json
import select
import subprocess
from pathlib import Path

from harness.client import TIMEOUT_S
from harness.manager import ROOT, clean_environment


class NodeError(Exception):
    """`name` is its class. `kind` is None unless it is a DeskboxError."""

    def __init__(self, name, message, kind=None, stack=""):
        super().__init__(stack or f"{name}: {message}")
        self.name, self.message, self.kind = name, message, kind


class Remote:
    """An object in Node, or a path of properties from one. Call it, or ask for its value()."""

    def __init__(self, node, handle, path=()):
        self._node, self._place = node, {"handle": handle, "path": path}

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __getitem__(self, name):
        return Remote(self._node, self._place["handle"], (*self._place["path"], name))

    def __call__(self, *arguments):
        return self._node.ask("call", **self._place, arguments=arguments)

    def value(self):
        return self._node.ask("get", **self._place)


class Node:
    """Use it in `with`. `env` is added to an environment that names no manager."""

    def __init__(self, env=None):
        self.callbacks = []
        self.process = subprocess.Popen(
            ["node", Path(__file__).with_name("node.mjs")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=ROOT,
            env=clean_environment(**(env or {})),
        )

    def load(self, module):
        """A module by the name that a user would import, or by its absolute path."""
        return self.ask("load", module=str(module))

    def new(self, module, name, *arguments):
        return self.ask("new", **self.load(module)[name]._place, arguments=arguments)

    def join(self, session):
        """A Box for one of the harness's sessions."""
        options = {"url": session.manager.url, "token": session.manager.token}
        return self.new("deskbox", "Deskbox", options).session(session.id)

    def function(self, source):
        """A JavaScript function. It sees the package's exports as `deskbox`."""
        return self.ask("evaluate", source=source)

    def run(self, body, **variables):
        """What the body of an async function returns."""
        return self.function(f"async ({', '.join(variables)}) => {{{body}}}")(*variables.values())

    def ask(self, operation, **fields):
        self.send(operation=operation, **fields)
        while "callback" in (answer := self.receive()):
            self.send(returned=self.callbacks[answer["callback"]](*answer["arguments"]))
        if "error" in answer:
            raise NodeError(**answer["error"])
        return answer.get("value")

    def send(self, **message):
        self.process.stdin.write(json.dumps(message, default=self.encode).encode() + b"\n")
        self.process.stdin.flush()

    def receive(self):
        """Node sends one line and then waits, so none is ever left in the buffer."""
        assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], "Node does not answer"
        line = self.process.stdout.readline()
        assert line, "Node has exited"
        return json.loads(line, object_hook=self.decode)

    def encode(self, value):
        if isinstance(value, bytes):
            return {"$bytes": base64.b64encode(value).decode()}
        if isinstance(value, Remote):
            return {"$remote": value._place}
        if isinstance(value, Path):
            return str(value)
        assert callable(value), value
        self.callbacks.append(value)
        return {"$callback": len(self.callbacks) - 1}

    def decode(self, fields):
        if "$bytes" in fields:
            return base64.b64decode(fields["$bytes"])
        return Remote(self, fields["$remote"]) if "$remote" in fields else fields

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.communicate()
