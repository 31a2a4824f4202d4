"""Lets Gemini do a task on a desktop that can reach only the hosts that you name.

GEMINI_API_KEY=... python gemini_loop.py "What does example.com say?" example.com
"""

import sys

from google import genai
from google.genai import types

from deskbox import Deskbox
from deskbox.adapters.gemini import GeminiAdapter, NotConfirmed, SafetyCheck

MODEL = "gemini-3.8-flash"
TURNS_MAX = 50
PICTURES_KEPT = 3


def confirm(check: SafetyCheck) -> bool:
    print(f"Gemini warns: {check.message!r} Go on? [y/N]", file=sys.stderr)
    return sys.stdin.readline().strip().lower() == "y"


def drop_pictures(contents: list[types.Content]) -> None:
    """Every request carries the whole conversation."""
    for content in contents:
        for part in content.parts or []:
            if part.function_response:
                part.function_response.parts = None


def main(task: str, hosts: list[str]) -> None:
    contents = [types.Content(role="user", parts=[types.Part(text=task)])]

    with genai.Client() as client, Deskbox().create(allow=hosts) as box:
        print("Watch at", box.watch_url, file=sys.stderr)
        adapter = GeminiAdapter(box, confirm=confirm)
        config = types.GenerateContentConfig(tools=adapter.tools)
        for _ in range(TURNS_MAX):
            response = client.models.generate_content(model=MODEL, contents=contents, config=config)
            if not response.candidates or not response.candidates[0].content:
                sys.exit(f"Gemini gave no answer: {response}")
            if not (parts := adapter.handle(response)):
                print(response.text)
                return
            contents += [response.candidates[0].content, types.Content(role="user", parts=parts)]
            drop_pictures(contents[: -2 * PICTURES_KEPT])
    sys.exit(f"Gemini has not finished after {TURNS_MAX} turns.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2:])
    except NotConfirmed as refusal:
        sys.exit(str(refusal))
