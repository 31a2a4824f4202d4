"""Key names from a model. The manager knows them all: this only makes a chord of them."""

from deskbox.adapters._calls import Arguments


def chord(arguments: Arguments, name: str) -> str:
    """The argument, which is a list of keys or one string such as "Control+A"."""
    value = arguments.get(name)
    keys = [value] if isinstance(value, str) else value
    if not isinstance(keys, list | tuple) or not keys or not all(map(_is_name, keys)):
        raise arguments.wrong(name, "the names of one or more keys")

    # To the manager a space would begin another chord.
    return "+".join(key.replace(" ", "") or "space" for key in keys)


def _is_name(key: object) -> bool:
    return isinstance(key, str) and key != "" and not any("\ud800" <= c <= "\udfff" for c in key)
