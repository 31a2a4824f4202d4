"""A private authority, and the certificates that it issues through an intermediate one."""

import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

NAMES = "DNS:localhost,DNS:boxes.example.com,IP:127.0.0.1"
KEYS = {"ec": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "rsa": ["rsa:2048"]}


def openssl(*arguments):
    subprocess.run(["openssl", *arguments], check=True, capture_output=True)


@dataclass
class Pair:
    certificate: Path
    key: Path

    @property
    def flags(self):
        return "--tls-cert", self.certificate, "--tls-key", self.key


class Authority:
    """`file` holds the root alone, and `tls` is a client's context that trusts it."""

    def __init__(self, directory):
        self.directory = directory
        self.count = 0
        signs = "keyUsage=keyCertSign"
        root = self.make(None, "ec", signs)
        self.intermediate = self.make(root, "ec", signs)
        self.file = root.certificate
        self.tls = ssl.create_default_context(cafile=self.file)

    def make(self, issuer, kind, *extensions):
        self.count += 1
        pair = Pair(*(self.directory / f"{self.count}.{ending}" for ending in ("pem", "key")))
        openssl(
            *("req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN=number {self.count}"),
            *("-newkey", *KEYS[kind], "-keyout", pair.key, "-out", pair.certificate),
            *(("-CA", issuer.certificate, "-CAkey", issuer.key) if issuer else ()),
            *(word for extension in extensions for word in ("-addext", extension)),
        )
        return pair

    def issue(self, names=NAMES, kind="ec"):
        extensions = f"subjectAltName={names}", "basicConstraints=CA:FALSE"
        pair = self.make(self.intermediate, kind, *extensions)
        with pair.certificate.open("a") as chain:
            chain.write(self.intermediate.certificate.read_text())
        return pair
