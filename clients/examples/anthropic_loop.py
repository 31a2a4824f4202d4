"""Lets Claude do a task on a desktop that can reach only the hosts that you name.

ANTHROPIC_API_KEY=... python anthropic_loop.py "What does example.com say?" example.com
"""

import sys

import anthropic
from anthropic.types.beta import BetaMessageParam

from deskbox import Deskbox
from deskbox.adapters.anthropic import AnthropicAdapter

MODEL = "claude-sonnet-5-6"
TURNS_MAX = 50


def main(task: str, hosts: list[str]) -> None:
    claude = anthropic.Anthropic()
    messages: list[BetaMessageParam] = [{"role": "user", "content": task}]

    with Deskbox().create(allow=hosts) as box:
        print("Watch at", box.watch_url, file=sys.stderr)
        adapter = AnthropicAdapter(box)
        for _ in range(TURNS_MAX):
            reply = claude.beta.messages.create(
                model=MODEL,
                max_tokens=4096,
                messages=messages,
                tools=adapter.tools,
                betas=adapter.betas or anthropic.omit,
            )
            for block in reply.content:
                if block.type == "text":
                    print(block.text)
            if reply.stop_reason != "tool_use":
                return
            messages.append({"role": "assistant", "content": reply.content})
            messages.append({"role": "user", "content": adapter.handle(reply)})
    sys.exit(f"Claude has not finished after {TURNS_MAX} turns.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
