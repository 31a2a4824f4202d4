"""Gives a task to a LangChain deep agent, whose commands and files are in a session.

Needs a running manager, ANTHROPIC_API_KEY, and `pip install './clients/python[deepagents]'`.
"""

import argparse

from deepagents import create_deep_agent

from deskbox import Deskbox
from deskbox.deepagents import DeskboxSandbox

TASK = "Write /home/agent/primes.py, which prints the primes below 30, and run it."

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", nargs="?", default=TASK)
parser.add_argument("--model", default="anthropic:claude-sonnet-4-5")
parser.add_argument("--allow", action="append", default=[], help="a host that it may reach")
options = parser.parse_args()

with Deskbox().create(kind="shell", allow=options.allow) as box:
    agent = create_deep_agent(model=options.model, backend=DeskboxSandbox(box))
    state = agent.invoke({"messages": [{"role": "user", "content": options.task}]})
    print(state["messages"][-1].text)

    for file in box.file.changes("/home/agent").changes:
        print(file.change, file.path)
