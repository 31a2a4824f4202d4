import subprocess
import sys

from harness.manager import ROOT


def test_the_seccomp_profile_follows_our_filters():
    made = subprocess.check_output([sys.executable, ROOT / "scripts/seccomp_profile.py"], text=True)
    assert made == (ROOT / "docker/seccomp.json").read_text(), "Run `make docs`."
