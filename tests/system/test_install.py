"""`make install` from a fresh clone, which is gone by the time that the tree is used."""

import os
import re
import shutil
import subprocess

import pytest

from harness.installed import do_the_main_job
from harness.links import broken_beneath
from harness.made_up import made_up_host
from harness.manager import BUILD, ROOT, clean_environment

PREFIX = "/opt/desk box"

BASH = """
source "$0/share/bash-completion/completions/deskbox"
read -ra COMP_WORDS <<<"$1."
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
COMP_WORDS[-1]=${COMP_WORDS[-1]%.}
_deskbox
printf '%s\\n' "${COMPREPLY[@]}"
"""

FISH = """
source $argv[1]/share/fish/vendor_completions.d/deskbox.fish
complete --do-complete $argv[2] | cut -f 1
"""

# zsh completes only on a terminal. This one prints the line as a Tab has left it.
ZSH = """
zmodload zsh/zpty
export FUNCTIONS=$0/share/zsh/site-functions
zpty shell zsh -f -i
zpty -w shell 'fpath+=($FUNCTIONS); autoload compinit; compinit -u -D; bindkey -e'
zpty -w shell 'show() { print "<""<$BUFFER>"">" }; zle -N show; bindkey ^T show'
zpty -w -n shell "$1"$'\\t\\C-t'
zpty -r -m shell line '*<<*>>*'
print -r -- "${${line##*<<}%%>>*}"
"""


def output(*command, **options):
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True, **options)


def files(directory):
    return [path for path in directory.rglob("*") if path.is_symlink() or not path.is_dir()]


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Installed under a strict umask, and then moved."""
    scratch = tmp_path_factory.mktemp("install")
    clone, stage = scratch / "clone", scratch / "stage"
    output("git", "clone", "--quiet", ROOT.as_uri(), clone)

    def make(target):
        command = ["make", f"-j{os.cpu_count()}", target, f"PREFIX={PREFIX}", f"DESTDIR={stage}"]
        output(*command, cwd=clone, env=clean_environment(), umask=0o077)

    make("install")
    make("uninstall")
    assert files(stage) == []
    make("install")
    shutil.rmtree(clone)
    return (stage / PREFIX[1:]).rename(scratch / "moved")


def test_it_does_the_main_job_through_a_link(tree, tmp_path):
    (tmp_path / "link").symlink_to(tree / "bin/deskbox")
    do_the_main_job(tmp_path / "link", tmp_path)


def test_everyone_can_read_it(tree):
    assert [path for path in tree.rglob("*") if path.stat().st_mode & 0o006 != 0o004] == []


def test_the_links_of_its_manual_hold(tree):
    assert broken_beneath(tree / "share/doc/deskbox") == []


def make_as_built(*words):
    command = ["make", "-s", "-o", "all", f"BUILD={BUILD}", *words]
    env = clean_environment()
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_only_what_was_installed_is_removed(tmp_path):
    mine, stale = tmp_path / "lib/deskbox/data/snapshot", tmp_path / "lib/deskbox/libexec/old"
    for path in mine, stale:
        path.parent.mkdir(parents=True)
        path.touch()
    for target in "install", "uninstall":
        assert make_as_built(target, f"PREFIX={tmp_path}").returncode == 0
        assert (mine.exists(), stale.exists()) == (True, False)
    assert files(tmp_path) == [mine]


def test_a_tilde_that_the_shell_has_left_is_refused():
    done = make_as_built("--dry-run", "install", "PREFIX=~/.local")
    assert (done.returncode, done.stdout, "write $HOME" in done.stderr) == (2, "", True)


def test_make_run_asks_nothing_on_debian():
    with made_up_host(ordinary=True) as host:
        printed = host.try_make_run()
    assert printed.startswith("Nothing needs setting up.")


def test_the_man_page_has_each_command_and_option(tree):
    command = ["man", "--warnings", "--local-file", tree / "share/man/man1/deskbox.1"]
    env = clean_environment(MANWIDTH="200", LC_ALL="C")
    shown = subprocess.run(command, capture_output=True, text=True, env=env, check=True)
    assert shown.stderr == ""
    sections = re.split(r"^   deskbox ", shown.stdout, flags=re.MULTILINE)

    def check(*words):
        page = output(tree / "bin/deskbox", *words, "--help")
        if "\nCommands:\n" in page:
            members = page.split("\nCommands:\n")[1].split("\n\n")[0].splitlines()
            return sum(check(*words, member.split()[0]) for member in members)
        (section,) = (s for s in sections if s.startswith(" ".join(words) + " [OPTIONS]"))
        assert set(re.findall(r"--[\w-]+", page)) - {"--help"} <= set(
            re.findall(r"--[\w-]+", section)
        )
        return 1

    assert check() > 60


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("deskbox doct", "doctor"),
        ("deskbox serve --keep", "--keep-sessions"),
        ("deskbox create --kind shell --timez", "--timezone"),
        ("deskbox image imp", "import"),
        ("deskbox image import --max-m", "--max-mb"),
    ],
)
def test_completion(tree, tmp_path, shell, line, word):
    script = {"bash": BASH, "zsh": ZSH, "fish": FISH}[shell]
    env = clean_environment(HOME=str(tmp_path), TERM="dumb")
    printed = output(shell, "-c", script, tree, line, cwd=tmp_path, env=env, timeout=90)
    assert printed.split() == ([*line.split()[:-1], word] if shell == "zsh" else [word])
