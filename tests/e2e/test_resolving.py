"""Which names the proxy looks up, and which of their addresses it dials."""

import os
import socket
import socketserver
import struct
import threading
from contextlib import ExitStack

import pytest

from harness.manager import Manager
from harness.wire import (
    RawServer,
    fetch,
    last_decision,
    python,
    talk,
)


class NameServer(socketserver.UDPServer):
    """Answers from `zone`, and notes in `asked` each name that it is asked for."""

    def __init__(self, address):
        super().__init__((address, 53), None)
        self.zone = {}
        self.asked = set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, sender):
        query, server = request
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += 1 + size
        name, question = ".".join(labels), query[12 : at + 5]
        self.asked.add(name)

        family = socket.AF_INET if question[-3] == 1 else socket.AF_INET6
        texts = [a for a in self.zone.get(name, []) if (":" in a) == (family == socket.AF_INET6)]
        flags = 0x8180 if name in self.zone else 0x8183
        answer = query[:2] + struct.pack(">5H", flags, 1, len(texts), 0, 0) + question
        for packed in (socket.inet_pton(family, text) for text in texts):
            answer += b"\xc0\x0c" + question[-4:] + struct.pack(">IH", 0, len(packed)) + packed
        server.sendto(answer, sender)

    __exit__ = RawServer.__exit__


class TestResolving:
    """With a name server and a hosts file of the test's own. Only 127.0.1.0/24 is excepted."""

    PORT = 7000
    OPEN, CLOSED, SILENT, FORBIDDEN = "127.0.1.1", "127.0.1.2", "127.0.1.3", "127.0.2.1"
    MAPPED = "127.0.2.2"

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def network(cls, tmp_path_factory):
        if os.geteuid() != 0:
            pytest.skip("needs root, to listen on port 53")
        etc = tmp_path_factory.mktemp("etc")
        (etc / "resolv.conf").write_text("search corp.test\nnameserver 127.0.0.53\n")
        (etc / "hosts").write_text(f"{cls.OPEN} listed.ok.test\n")
        mounts = 'for f in resolv.conf hosts; do mount --bind "$0/$f" /etc/$f; done; exec "$@"'
        prefix = ["unshare", "--mount", "sh", "-ec", mounts, etc]

        with ExitStack() as stack:
            enter = stack.enter_context
            cls.dns = enter(NameServer("127.0.0.53"))
            cls.forbidden = enter(RawServer(cls.FORBIDDEN, cls.PORT))
            enter(RawServer(cls.OPEN, cls.PORT))
            cls.web = {
                (address, port): enter(RawServer(address, port))
                for address in (cls.OPEN, cls.FORBIDDEN)
                for port in (80, 443)
            }
            enter(socket.socket()).bind((cls.CLOSED, cls.PORT))

            # Once its queue is full, a listener drops new connections without a word.
            enter(socket.create_server((cls.SILENT, cls.PORT), backlog=0))
            enter(socket.create_connection((cls.SILENT, cls.PORT)))

            enter(RawServer(cls.MAPPED, cls.PORT + 1))
            mapping = f"--map-host=mapped.ok.test:{cls.PORT}=target.test:{cls.PORT + 1}"
            manager = enter(Manager("--allow-private=127.0.1.0/24", mapping, prefix=prefix))
            allow = ["*.ok.test", f"*.ok.test:{cls.PORT}"]
            cls.session = enter(manager.create(kind="shell", allow=allow))
            yield

    def reach(self, name, *addresses):
        self.dns.zone[name] = addresses
        return talk(self.session, name, self.PORT, b"")

    def test_only_allowed_names_are_looked_up(self):
        self.dns.asked.clear()
        assert self.reach("a.denied.test", self.OPEN) == "<reset>"
        assert self.reach("a.ok.test", self.OPEN) == self.OPEN
        assert self.reach("listed.ok.test") == self.OPEN
        for scheme in ["http", "https"]:
            status, page = fetch(self.session, f"{scheme}://missing.ok.test/")
            assert status == 502 and "does not resolve" in page
        assert self.dns.asked == {"a.ok.test", "missing.ok.test"}

    def test_each_address_is_checked(self):
        assert self.reach("b.ok.test", self.FORBIDDEN, self.OPEN) == self.OPEN
        assert self.reach("b.ok.test", f"::ffff:{self.OPEN}") == self.OPEN
        for address in (self.FORBIDDEN, f"::ffff:{self.FORBIDDEN}"):
            assert self.reach("b.ok.test", address) == "<reset>"
            assert last_decision(self.session)[2] == "denied"
            assert "a loopback address" in last_decision(self.session)[3]
        assert self.forbidden.connections == 0

    def test_a_mapping_to_a_name_is_looked_up_and_opens_nothing_else(self):
        self.dns.asked.clear()
        assert self.reach("mapped.ok.test", self.OPEN) == "<reset>"
        self.dns.zone["target.test"] = [self.MAPPED]
        assert self.reach("mapped.ok.test", self.OPEN) == self.MAPPED
        assert self.dns.asked == {"target.test"}
        for name in "target.test", "e.ok.test":
            assert self.reach(name, self.MAPPED) == "<reset>"
            assert last_decision(self.session)[2] == "denied"

    def test_a_dead_address_falls_over_to_the_next(self):
        assert self.reach("c.ok.test", self.CLOSED, self.SILENT, self.OPEN) == self.OPEN

    @pytest.mark.parametrize(
        ("port", "first_bytes"),
        [
            (80, r'b"GET / HTTP/1.0\r\n\r\n"'),
            (80, r'b"GET / HTTP/1.1\r\nHost: d.ok.test\r\n" + upgrade'),
            (443, 'hello("d.ok.test")'),
        ],
    )
    def test_an_answer_that_changes_is_checked_again(self, port, first_bytes):
        script = rf"""
            upgrade = b"Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
            connection = connect("d.ok.test", {port})
            connection.sendall({first_bytes})
            if {port} == 443:
                connection.shutdown(socket.SHUT_WR)
            result(read_all(connection))
            """
        for address, connections in (self.OPEN, 1), (self.FORBIDDEN, 0):
            self.dns.zone["d.ok.test"] = [address]
            self.web[address, port].script(lambda connection: connection.recv(1 << 16))
            python(self.session, script)
            assert self.web[address, port].connections == connections
        assert "a loopback address" in last_decision(self.session)[3]

    def test_what_is_no_name_is_never_looked_up(self):
        self.dns.asked.clear()
        hosts = ["e.ok.test%00", "u@e.ok.test", "[e.ok.test]", "e..ok.test", "e.ok.test:0", "\1"]
        for host in hosts:
            request = f"GET / HTTP/1.1\r\nHost: {host}\r\n\r\n".encode()
            assert talk(self.session, "e.ok.test", 80, request).startswith("HTTP/1.1 400 ")
        assert self.dns.asked == set()
        assert self.reach("e_1.ok.test", self.OPEN) == self.OPEN

    def test_the_managers_own_listener_is_refused(self):
        manager = self.session.manager
        port = int(manager.url.rpartition(":")[2])
        self.dns.zone |= {"api.ok.test": ["127.0.0.1"], "twin.ok.test": [self.OPEN]}
        with (
            RawServer(self.OPEN, port),
            manager.create(kind="shell", allow=[f"*:{port}"]) as session,
        ):
            assert talk(session, "twin.ok.test", port, b"") == self.OPEN
            assert talk(session, "api.ok.test", port, b"") == "<reset>"
            assert last_decision(session)[2] == "denied"

    def test_a_host_is_not_looked_up_while_its_question_is_open(self):
        self.dns.zone["f.test"] = [self.OPEN]
        self.dns.asked.clear()
        allow = [f"*.ok.test:{self.PORT}"]
        with self.session.manager.create(kind="shell", allow=allow, ask=True) as session:
            session.call("events.subscribe")
            held = session.client.send("exec.run", command=f"cat </dev/tcp/f.test/{self.PORT}")
            session.client.notification("event", type="ask")

            # A later lookup has come and gone, so an earlier one would have been seen.
            self.dns.zone["g.ok.test"] = [self.OPEN]
            assert talk(session, "g.ok.test", self.PORT, b"") == self.OPEN
            assert self.dns.asked == {"g.ok.test"}

            session.call("egress.answer", host="f.test", port=self.PORT, allow=True)
            assert session.client.wait(held)["stdout"] == self.OPEN
