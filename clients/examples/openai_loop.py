"""Lets an OpenAI model do a task on a desktop that can reach only the hosts that you name.

OPENAI_API_KEY=... python openai_loop.py "What does example.com say?" example.com
"""

import sys

import openai

from deskbox import Deskbox
from deskbox.adapters.openai import NotConfirmed, OpenAIAdapter, SafetyCheck

MODEL = "gpt-5.5"
TURNS_MAX = 50


def confirm(check: SafetyCheck) -> bool:
    print(f"OpenAI warns: {check.message!r} Go on? [y/N]", file=sys.stderr)
    return sys.stdin.readline().strip().lower() == "y"


def main(task: str, hosts: list[str]) -> None:
    client = openai.OpenAI()

    with Deskbox().create(allow=hosts) as box:
        print("Watch at", box.watch_url, file=sys.stderr)
        adapter = OpenAIAdapter(box, confirm=confirm)
        response = client.responses.create(model=MODEL, tools=adapter.tools, input=task)
        for _ in range(TURNS_MAX):
            if not (items := adapter.handle(response)):
                print(response.output_text)
                return
            response = client.responses.create(
                model=MODEL, tools=adapter.tools, input=items, previous_response_id=response.id
            )
    sys.exit(f"The model has not finished after {TURNS_MAX} turns.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2:])
    except NotConfirmed as refusal:
        sys.exit(str(refusal))
