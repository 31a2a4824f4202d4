"""Usage: manual.py PROGRAM ROOT

Writes the man page and the completions for bash, zsh and fish under ROOT/share. They are made from
the help that PROGRAM prints, and so from the tables that it parses its arguments with.
"""

import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

TEMPLATES = Path(__file__).parent / "manual"

HEADING = re.compile(r"^([A-Z][a-z]+):\n(?=  )", re.MULTILINE)
ENTRY = re.compile(r"^  (\S+) +(.+)$", re.MULTILINE)
OPTION = re.compile(r"^  (?:-(\w),|   ) --([\w-]+)(?: (\S+))?\s+(.+)$", re.MULTILINE)


@dataclass
class Option:
    letter: str
    name: str
    value: str
    help: str

    def spellings(self) -> list[str]:
        return [f"-{self.letter}", f"--{self.name}"] if self.letter else [f"--{self.name}"]

    def takes_path(self) -> bool:
        return self.value in ("FILE", "DIR", "PATH")


class Command:
    """What `deskbox WORDS --help` prints. With no words, it is the program itself."""

    def __init__(self, program: str, words: tuple[str, ...] = (), summary: str = "") -> None:
        page = subprocess.check_output([program, *words, "--help"], text=True)
        opening, *rest = HEADING.split(page)
        usage, _, description = opening.strip().partition("\n\n")

        self.words = words
        self.summary = summary
        self.description: str = description
        self.usage = usage.removeprefix("Usage: ")
        self.sections = dict(zip(rest[::2], rest[1::2], strict=True))
        self.options = [Option(*found) for found in OPTION.findall(self.section("Options"))]
        self.members = [
            Command(program, (*words, name), text)
            for name, text in ENTRY.findall(self.section("Commands"))
        ]
        if not self.options and not self.members:
            sys.exit(f"The help of `{self.usage}` has neither options nor commands.")

    def section(self, heading: str) -> str:
        return self.sections.get(heading, "")

    def walk(self) -> Iterator["Command"]:
        yield self
        for member in self.members:
            yield from member.walk()


def roff(text: str) -> str:
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("~", r"\(ti"):
        text = text.replace(plain, escaped)
    text = re.sub(r"`([^`]+)`", r"\\fB\1\\fR", text.strip("\n"))
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE).replace("\n\n", "\n.PP\n")


def man_entry(term: str, text: str, argument: str = "") -> str:
    italic = rf" \fI{roff(argument)}\fR" if argument else ""
    return f".TP\n\\fB{roff(term)}\\fR{italic}\n{roff(text)}"


def man_command(command: Command) -> Iterator[str]:
    yield f'.SS "{roff(command.usage)}"'
    yield roff(command.description)
    for option in command.options:
        if option.name != "help":
            yield man_entry(", ".join(option.spellings()), option.help, option.value)
    if example := command.section("Example"):
        yield f".PP\n.EX\n{roff(example)}\n.EE"


def bash_cases(root: Command) -> Iterator[str]:
    for command in root.walk():
        options = command.options
        lists = {
            "commands": [member.words[-1] for member in command.members],
            "options": [f"--{option.name}" for option in options] or ["--help"],
            "valued": [word for option in options if option.value for word in option.spellings()],
            "paths": [word for o in options if o.takes_path() for word in o.spellings()],
        }
        if command is root:
            lists["options"].append("--version")
        settings = " ".join(f"{name}='{' '.join(words)}'" for name, words in lists.items())
        yield f"\t'{' '.join(('deskbox', *command.words))}') {settings} ;;"


def zsh_cases(root: Command) -> Iterator[str]:
    for command in root.walk():
        commands = [f"{member.words[-1]}:{member.summary}" for member in command.members]
        options = []
        for option in command.options:
            text = re.sub(r"[][\\:]", r"\\\g<0>", option.help)
            action = "_files" if option.takes_path() else " "
            value = ":" + option.value.replace(":", r"\:") + ":" + action if option.value else ""
            options += [f"*{word}[{text}]{value}" for word in option.spellings()]
        yield f"\t'{' '.join(('deskbox', *command.words))}')"
        yield f"\t\tcommands=({shlex.join(commands)}) specs=({shlex.join(options)}) ;;"


def fish_rules(root: Command) -> Iterator[str]:
    def quote(text: str) -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"

    for command in root.walk():
        test = "__deskbox_is_group" if command.members else "__deskbox_is_command"
        start = f"complete -c deskbox -n {quote(' '.join((test, *command.words)))}"
        for member in command.members:
            yield f"{start} -f -a {member.words[-1]} -d {quote(member.summary)}"
        for option in command.options:
            letter = f" -s {option.letter}" if option.letter else ""
            value = " -r" if option.takes_path() else " -x" if option.value else ""
            yield f"{start}{letter} -l {option.name}{value} -d {quote(option.help)}"


class Blank(Template):
    delimiter = "@@"


def write(template: str, target: Path, **values: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(Blank((TEMPLATES / template).read_text()).substitute(values))


def main(program: str, share: Path) -> None:
    root = Command(program)
    commands = [part for command in root.walk() if command.words for part in man_command(command)]
    variables = [man_entry(*entry) for entry in ENTRY.findall(root.section("Environment"))]
    write(
        "deskbox.1",
        share / "man/man1/deskbox.1",
        version=subprocess.check_output([program, "--version"], text=True).strip(),
        commands="\n".join(commands),
        environment="\n".join(variables),
    )
    for template, target, lines in (
        ("completion.bash", "bash-completion/completions/deskbox", bash_cases(root)),
        ("completion.zsh", "zsh/site-functions/_deskbox", zsh_cases(root)),
        ("completion.fish", "fish/vendor_completions.d/deskbox.fish", fish_rules(root)),
    ):
        write(template, share / target, table="\n".join(lines))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2], "share"))
