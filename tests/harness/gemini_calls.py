"""Gemini's function calls, and their replies."""

POINT = {"x": 500, "y": 500}
FIELD = {"x": 100, "y": 200}


def part(name, **args):
    return {"function_call": {"name": name, "args": args}}


def responses(parts):
    return [item["function_response"]["response"] for item in parts]
