"""A machine with no CPU to spare."""

import contextlib
import subprocess
import sys


@contextlib.contextmanager
def busy_cpus():
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
