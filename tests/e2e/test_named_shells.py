"""exec.run and exec.start with `shell`."""

import os

import pytest


class Named:
    def __init__(self, session, name):
        self.session, self.name = session, name

    def run(self, command, **params):
        return self.session.run(command, shell=self.name, **params)

    def output(self, command, **params):
        result = self.run(command, **params)
        assert (result["exit_code"], result["stderr"]) == (0, ""), result
        return result["stdout"]


@pytest.fixture
def named(shell, request):
    return Named(shell, request.node.name[:100])


def test_it_keeps_its_state(named):
    named.output("""
        cd /usr; cd /tmp; plain='a "b'\\''\n$c'; export EXPORTED=1; unset LANG; umask 077
        list=(x 'y z'); declare -A map=([k]=v); declare -i number=3; bytes=$'\\xff'
        shopt -s extglob; set -o pipefail; alias hi='echo hello'
        greet() { case $1 in @(a|b)) echo "hi $1" ;; esac; }; export -f greet
    """)
    for _ in range(2):
        assert named.output("echo $PWD $OLDPWD $(umask) $SHLVL") == "/tmp /usr 0077 1\n"
        assert named.output('echo "$plain"') == "a \"b'\n$c\n"
        assert named.output("printenv EXPORTED plain LANG || :") == "1\n"
        assert named.output('echo "${list[1]}" ${map[k]} ${number@a}') == "y z v i\n"
        assert named.output("printf %s $bytes", encoding="base64") == "/w=="
        assert named.output("greet a; hi") == "hi a\nhello\n"
        assert named.run("false | true")["exit_code"] == 1


def test_shells_are_apart(shell, named):
    named.output("cd /tmp; export A=1")
    for params in {}, {"shell": "another"}:
        assert shell.output("echo $PWD $A", **params) == "/home/agent\n"
    if os.geteuid() == 0:
        assert named.output("echo $PWD $A", user="root") == "/root\n"


@pytest.mark.parametrize(
    ("command", "code", "kept"),
    [
        ("A=new\nif then (", 2, "new"),
        ("echo 'open", 2, "old"),
        ("A=new; exit 7", 7, "new"),
        ("A=new; f() { exit 0; }; f", 0, "new"),
        ("A=new; set -euxo pipefail; false; A=later", 1, "new"),
        ("set -eau; A=new", 0, "new"),
        ("A=new; : ${NOTHING?}", 127, "new"),
        ("A=new; cat; read -r line", 1, "new"),
        ("A=new; trap 'echo bye' EXIT", 0, "new"),
        ("A=new; exec >/dev/null 2>&1 3>&1 4>&1", 0, "new"),
        ("A=new; IFS=_; PATH=; cd() { :; }; declare() { :; }; printf() { :; }", 0, "new"),
        ("A=new; exec true", 0, "old"),
        ("A=new; kill -9 $$", 137, "old"),
        ("A=new; printf -v big %3000000s", 0, "old"),
    ],
)
def test_it_survives(named, command, code, kept):
    named.output("cd /tmp; A=old")
    assert named.run(command)["exit_code"] == code
    assert named.output('false; echo "$PWD $A$UNSET"') == f"/tmp {kept}\n"


def test_it_survives_a_timeout(named):
    named.output("cd /tmp; A=old")
    result = named.run("echo so far; A=new; sleep 60", timeout_s=1)
    assert (result["timed_out"], result["stdout"]) == (True, "so far\n")
    assert named.output("echo $PWD $A") == "/tmp old\n"


def test_it_behaves_as_bash_does(shell, named):
    assert named.output("cat; echo $0 $#", stdin="in\n") == "in\nbash 0\n"
    assert named.run("no-such")["stderr"] == shell.run("no-such")["stderr"]
    assert named.output("env | sort") == shell.output("env | sort")
    assert named.output("env | sort") == shell.output("env | sort")
    assert named.output("ls /proc/$$/fd").split() == ["0", "1", "2", "250"]
    assert named.output("sleep 60 & echo at once") == "at once\n"


def test_a_virtual_environment(named):
    named.output("python3 -m venv --without-pip venv && source venv/bin/activate")
    assert named.output("command -v python") == "/home/agent/venv/bin/python\n"
    named.output("deactivate")
    assert named.output("command -v python3; echo $VIRTUAL_ENV") == "/usr/bin/python3\n\n"


def test_cwd_env_and_argv(shell, named):
    named.output("cd /tmp; export A=old; show() { printf '%s|' \"$@\"; }")
    assert named.output("echo $PWD $A", cwd="/usr", env={"A": "it's"}) == "/usr it's\n"
    assert named.output("echo $PWD $A") == "/usr it's\n"
    result = shell.call("exec.run", argv=["show", "$A", "'", ""], shell=named.name)
    assert result["stdout"] == "$A|'||"


def test_a_command_does_not_run_in_the_wrong_directory(shell, named):
    named.output("mkdir gone; cd gone; A=1")
    shell.output("rmdir gone")
    result = named.run("echo ran")
    assert (result["exit_code"], result["stdout"]) == (1, "")
    assert "/home/agent/gone" in result["stderr"]
    assert named.output("echo $PWD $A") == "/home/agent 1\n"


def test_a_process_that_ends_late_undoes_nothing(shell, named):
    named.output("A=old")
    process = shell.call("exec.start", command="echo $A; cd /tmp; cat", shell=named.name)["process"]
    named.output("A=new")
    shell.call("exec.write", process=process, eof=True)
    assert shell.call("exec.wait", process=process)["stdout"] == "old\n"
    assert named.output("echo $PWD $A") == "/home/agent new\n"


def test_a_call_that_changes_nothing_undoes_nothing(shell, named):
    named.output("mkfifo gate; A=old")
    slow = shell.client.send("exec.run", command="cat gate", shell=named.name)
    named.output("A=new")
    shell.output(": >gate")
    shell.client.wait(slow)
    assert named.output("echo $A") == "new\n"


def test_a_function_outlasts_the_extglob_that_it_was_written_with(shell):
    define = "shopt -s extglob\nf() { case $1 in @(a|b)) echo yes ;; esac; }\nshopt -u extglob"
    shell.output(define, shell="extglob")
    result = shell.run("shopt -q extglob || echo off; shopt -s extglob; f a", shell="extglob")
    assert (result["stdout"], result["stderr"]) == ("off\nyes\n", "")


@pytest.mark.parametrize("ending", ["true", "exit 0"])
def test_saving_the_state_sets_off_no_trap(shell, ending):
    strict = f"set -Eeuo pipefail; trap 'echo failed; exit 9' ERR; kept='{ending}'; {ending}"
    assert shell.output(strict, shell="strict") == ""
    result = shell.run("echo $kept", shell="strict")
    assert (result["stdout"], result["stderr"]) == (f"{ending}\n", "")
