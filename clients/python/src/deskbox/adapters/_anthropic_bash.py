"""Anthropic's bash tool, on a named shell."""

import uuid
from typing import Any

from deskbox._once import Caller
from deskbox.adapters._anthropic_blocks import Block, text
from deskbox.adapters._calls import Arguments, Mistake, blocked_note

# Fetched so as to show the end of the output, where the error usually is.
OUTPUT_MAX = 4 << 20


def _clip(output: str, limit: int, has_end: bool) -> str:
    if not has_end:
        return f"{output[:limit]}\n[The rest was left out. Redirect it to a file.]"
    if len(output) <= limit:
        return output
    start, end = output[: limit // 2], output[limit // 2 - limit :]
    return f"{start}\n[{len(output) - limit} characters were left out.]\n{end}"


class Bash:
    def __init__(self, caller: Caller, version: str, timeout_s: float, max_characters: int) -> None:
        self.declaration: dict[str, Any] = {"type": version, "name": "bash"}
        self._caller = caller
        self._timeout_s = timeout_s
        self._max_characters = max_characters
        self._shell = str(uuid.uuid4())

    async def run(self, name: str, values: object) -> list[Block]:
        arguments = Arguments(values)
        if arguments.flag("restart", False):
            self._shell = str(uuid.uuid4())
            if not arguments.get("command"):
                return text("The shell has been restarted.")

        ran = await self._caller.call(
            "exec.run",
            command=arguments.text("command"),
            shell=self._shell,
            merge=True,
            timeout_s=self._timeout_s,
            max_output=OUTPUT_MAX,
        )
        output = _clip(ran["stdout"].removesuffix("\n"), self._max_characters, not ran["truncated"])
        lines = [output if output.strip() else "", self._ending(ran), blocked_note(ran["blocked"])]
        if ran["timed_out"]:
            raise Mistake("\n".join(filter(None, lines)))
        return text(*lines) or text("(no output)")

    def _ending(self, ran: dict[str, Any]) -> str:
        if ran["timed_out"]:
            return (
                f"The command was killed after {self._timeout_s:g} s. The shell is as it was "
                "before. Run long commands in the background, with their output in a file."
            )
        if ran["out_of_memory"]:
            return f"Exit code {ran['exit_code']}: the session ran out of memory."
        return f"Exit code {ran['exit_code']}." if ran["exit_code"] else ""
