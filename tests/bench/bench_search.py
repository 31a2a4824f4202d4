"""file.grep and file.glob beside GNU grep and find, over the same files in the same session."""

import statistics
from functools import partial

from measure import heading, row, time_call, time_commands

ROUNDS = 3

# Files of 60 lines and about 2.5 KB, a hundred to a directory. One in a thousand has the needle.
MAKE_TREE = """
import os, random, sys
root, count = sys.argv[1], int(sys.argv[2])
rng = random.Random(1)
words = "self return value index def class import result error buffer for in if not None".split()
lines = [" " * rng.randrange(9) + " ".join(rng.choices(words, k=7)) + "\\n" for _ in range(5000)]
for i in range(count):
    directory = f"{root}/package{i // 2000}/module{i // 100}"
    if i % 100 == 0:
        os.makedirs(directory)
    rare = i % 1000 == 500
    start = rng.randrange(len(lines) - 60)
    with open(f"{directory}/file{i}.{'rs' if rare else 'py'}", "w") as file:
        file.write("".join(lines[start : start + 60]) + rare * "def needle_42(self):\\n")
"""

WORK = [
    ("file.glob", {"pattern": "**/*.rs"}, "find {} -name *.rs"),
    ("file.grep", {"pattern": "needle_42"}, "grep -rnI needle_42 {}"),
    ("file.grep", {"pattern": "NEEDLE", "ignore_case": True}, "grep -rnIi NEEDLE {}"),
    ("file.grep", {"pattern": r"def\s+\w+_[0-9]+"}, r"grep -rnIE def\s+\w+_[0-9]+ {}"),
    ("file.grep", {"pattern": "needle|haystack"}, "grep -rnIE needle|haystack {}"),
]


def time_ours(box, method, params, root, count):
    milliseconds, result = time_call(partial(box.call, method, path=root, **params))
    assert len(result["matches"]) == count // 1000, result
    return milliseconds


def run(manager, site, urls):
    small, large = ("/home/agent/small", 10_000), ("/home/agent/large", 100_000)
    with manager.create(kind="shell") as box:
        for root, count in (small, large):
            made = box.call("exec.run", argv=["python3", "-c", MAKE_TREE, root, str(count)])
            assert made["exit_code"] == 0, made

        heading("Searching 100,000 files")
        for method, params, command in WORK:
            ours, tenth, theirs = [], [], []
            for _ in range(ROUNDS):
                tenth.append(time_ours(box, method, params, *small))
                ours.append(time_ours(box, method, params, *large))
                theirs += time_commands(box, 1, command.format(large[0]))
            growth = statistics.median(ours) / statistics.median(tenth)
            work = f"`{method}` `{params['pattern']}`".replace("|", r"\|")
            peer = f"`{' '.join(command.split()[: 2 if 'grep' in command else 1])}`"
            row(work, ours, peer, theirs, f"{growth:.1f} times the cost of 10,000 files")
