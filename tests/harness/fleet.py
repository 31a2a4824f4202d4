"""Three nodes under real Nomad behind real HAProxy, from the files in docker/nomad as they are."""

import contextlib
import json
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness.client import TIMEOUT_S
from harness.lan import Machine, network, own_cgroups
from harness.manager import BUILD, ROOT, Manager, Session, assert_no_sanitizer_report
from harness.waiting import eventually
from harness.web import fetch, post

FILES = ROOT / "docker/nomad"
NOMAD = ROOT / "build/nomad/bin/nomad"

SERVER, BALANCER = "192.0.2.2", "192.0.2.10"
NODES = {"node-1": "192.0.2.11", "node-2": "192.0.2.12", "node-3": "192.0.2.13"}

# With a master process, as Debian's unit runs it.
HAPROXY = ["/usr/sbin/haproxy", "-W", "-db", "-f", "/mnt/haproxy.cfg", "-p", "/mnt/haproxy.pid"]

# Left alone, Nomad would call its makers, Consul and the clouds' metadata addresses.
AGENT = """
name = "{name}"
data_dir = "/mnt/nomad"
bind_addr = "{address}"
disable_update_check = true
consul {{
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}}
client {{
  servers = ["{server}"]
  network_interface = "eth0"
  cpu_total_compute = 4000
  options = {{
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }}
}}
"""


def what_is_missing():
    """Why no fleet can be run here, or None."""
    if os.geteuid() != 0:
        return "Nomad's raw_exec needs root"
    if "cpuset" not in own_cgroups():
        return "each node's cgroup root is made in v1 hierarchies"
    return None if NOMAD.exists() else "run scripts/fetch-nomad"


def node_of(session_id):
    return session_id.rpartition("-")[0]


def status_of(url):
    try:
        return fetch(url).status
    except OSError:
        return None


class Fleet:
    """It stands in for a Manager, at the load balancer's address. Each call is a POST."""

    url = f"http://{BALANCER}:7700"
    cli, connect = Manager.cli, Manager.connect

    def __init__(self, scratch, flags):
        self.scratch = scratch
        self.flags = ["--data-dir", str(scratch / "data"), *flags]
        self.token = secrets.token_hex(32)
        self.server = self.agent("server", SERVER, "-server", "-bootstrap-expect=1")
        self.nodes = {
            name: self.agent(name, address, f"-config={FILES}/client.hcl")
            for name, address in NODES.items()
        }
        self.balancer = Machine("balancer", BALANCER, self.disk("balancer"), HAPROXY)
        shutil.copy(FILES / "haproxy.cfg", self.balancer.disk)
        self.machines = [self.server, *self.nodes.values(), self.balancer]

    def disk(self, name):
        (self.scratch / name).mkdir()
        return self.scratch / name

    def agent(self, name, address, *flags):
        disk = self.disk(name)
        (disk / "agent.hcl").write_text(AGENT.format(name=name, address=address, server=SERVER))
        return Machine(name, address, disk, [NOMAD, "agent", "-config=/mnt/agent.hcl", *flags])

    def nomad(self, *words):
        return self.server.run("env", f"NOMAD_ADDR=http://{SERVER}:4646", NOMAD, *words)

    def ask_nomad(self, path):
        return json.loads(fetch(f"http://{SERVER}:4646/v1/{path}").content)

    def deploy(self, version):
        """Installs this build as that version, and submits the job. It does not wait."""
        prefix = self.scratch / version
        make = ["make", "-s", "-o", "all", "install", f"BUILD={BUILD}", f"PREFIX={prefix}"]
        subprocess.run(make, cwd=ROOT, check=True, timeout=TIMEOUT_S)
        self.program = prefix / "bin/deskbox"
        self.run_job("-detach")

    def run_job(self, *options, **changes):
        """Submits the job for the version that was last installed, with those variables changed."""
        variables = {
            "public_url": self.url,
            "memory_mb": 4096,
            "program": self.program,
            "state_dir": "/mnt/state",
            "flags": json.dumps(self.flags),
        }
        for name, value in (variables | changes).items():
            options += "-var", f"{name}={value}"
        self.nomad("job", "run", *options, FILES / "deskbox.nomad.hcl")

    def reload_balancer(self, config):
        """Does what `systemctl reload haproxy` does, and waits until no old worker listens."""

        def listeners():
            return set(re.findall(r"pid=(\d+)", self.balancer.run("ss", "-Hltnp")))

        old = listeners()
        (self.balancer.disk / "haproxy.cfg").write_text(config)
        self.balancer.run(*HAPROXY, "-c", "-q")
        self.balancer.run("sh", "-c", "kill -USR2 $(cat /mnt/haproxy.pid)")
        eventually(lambda: (new := listeners()) and not new & old, TIMEOUT_S)

    def is_deployed(self):
        deployment = self.ask_nomad("job/deskbox/deployment") or {}
        assert deployment.get("Status") != "failed", deployment
        is_latest = deployment.get("JobVersion") == self.ask_nomad("job/deskbox")["Version"]
        return is_latest and deployment["Status"] == "successful"

    def start(self):
        for machine in self.machines:
            machine.start()
        eventually(lambda: status_of(f"http://{SERVER}:4646/v1/nodes") == 200, TIMEOUT_S)
        eventually(
            lambda: [node["Status"] for node in self.ask_nomad("nodes")] == ["ready"] * len(NODES),
            TIMEOUT_S,
        )
        self.nomad("var", "put", "nomad/jobs/deskbox", f"token={self.token}")
        self.deploy("first")
        eventually(self.is_deployed, TIMEOUT_S)
        self.await_rotation(NODES)

    def await_rotation(self, names):
        """Until the load balancer takes turns among exactly those nodes."""

        def turns():
            answers = [fetch(f"{self.url}/v1/rpc") for _ in NODES]
            return {json.loads(one.content)["error"]["data"]["node"] for one in answers}

        eventually(lambda: status_of(f"{self.url}/healthz") == 200, TIMEOUT_S)
        eventually(lambda: turns() == set(names), TIMEOUT_S)

    def node_url(self, name):
        return f"{self.url}/v1/nodes/{name}"

    def call(self, method, /, node=None, **params):
        url = self.node_url(node) if node else self.url
        if "session" in params:
            url = self.node_url(node_of(params["session"]))
        return post(url, self.token, method, **params)

    def create(self, node=None, **params):
        return Session(self, self.call("session.create", node, **params))

    def manager_logs(self):
        paths = sorted(self.scratch.glob("*/nomad/alloc/*/alloc/logs/manager.stderr.*"))
        return "".join(path.read_text(errors="replace") for path in paths)


@contextlib.contextmanager
def running_fleet(*flags):
    """`flags` are for each manager."""
    scratch = Path(tempfile.mkdtemp(prefix="deskbox-fleet-"))
    scratch.chmod(0o755)
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, scratch)
        stack.enter_context(network())
        fleet = Fleet(scratch, flags)
        for machine in fleet.machines:
            stack.callback(machine.stop)
        try:
            fleet.start()
        except BaseException:
            for machine in fleet.machines:
                print(machine.log_path.read_text()[-3000:] if machine.process else "")
            print(fleet.manager_logs())
            raise
        yield fleet
        assert_no_sanitizer_report(fleet.manager_logs())
