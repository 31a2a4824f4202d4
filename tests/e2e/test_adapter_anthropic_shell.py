"""Claude's bash and text editor tools in both languages."""

import asyncio
import uuid
from types import SimpleNamespace

import pytest

from harness.claude import LANGUAGES, adapters, tool_use, words

EDITOR = "str_replace_based_edit_tool"
OLD_EDITOR = "str_replace_editor"


@pytest.fixture(scope="module", params=LANGUAGES)
def make(request, shell):
    with adapters(request.param) as maker:
        yield lambda session=shell, **options: maker(session, **{"computer": None} | options)


@pytest.fixture(scope="module")
def claude(make):
    return make(max_characters=200)


@pytest.fixture
def path():
    return f"/tmp/{uuid.uuid4().hex}/it's a 文件.txt"


def bash(claude, command):
    return words(claude.use("bash", {"command": command}))


def edit(claude, command, path, tool=EDITOR, **arguments):
    return words(claude.use(tool, {"command": command, "path": path, **arguments}))


def test_declarations(make):
    assert (make().tools(), make().betas()) == (
        [
            {"type": "bash_20250124", "name": "bash"},
            {"type": "text_editor_20250728", "name": EDITOR, "max_characters": 30_000},
        ],
        [],
    )
    for version, name in [("20241022", OLD_EDITOR), ("20250124", OLD_EDITOR), ("20250429", EDITOR)]:
        tools = make(bash=None, editor=f"text_editor_{version}").tools()
        assert tools == [{"type": f"text_editor_{version}", "name": name}]
    oldest = make(bash="bash_20241022", editor="text_editor_20241022")
    assert oldest.betas() == ["computer-use-2024-10-22"]


def test_bad_options_are_refused(make):
    for options, message in [
        ({"editor": "text_editor_1"}, "editor must be one of text_editor_20241022, "),
        ({"fit": (0, 100)}, "must be above 0"),
        ({"computer": "computer_20250124"}, "This session has no screen"),
    ]:
        with pytest.raises(Exception, match=message):
            make(**options)


def test_the_shell_lasts_until_it_is_restarted(make):
    claude, other = make(), make()
    assert bash(claude, "cd /tmp; name=kept; greet() { echo hi $name; }") == "(no output)"
    assert bash(claude, "pwd; greet >&2; exit 3") == "/tmp\nhi kept\nExit code 3."
    assert bash(other, 'echo "$PWD $name."') == "/home/agent ."
    assert words(claude.use("bash", {"restart": True})) == "The shell has been restarted."
    assert bash(claude, 'echo "$PWD $name."') == "/home/agent ."
    assert claude.refusal("bash", {}) == '"command" is required: a string.'


def test_a_timeout_keeps_the_output_and_the_shell(make):
    claude = make(timeout_s=1)
    bash(claude, "cd /tmp")
    answer = claude.refusal("bash", {"command": "echo begun; sleep 99"})
    assert answer.startswith("begun\nThe command was killed after 1 s.")
    assert bash(claude, "cat; pwd") == "/tmp"


def test_long_output_keeps_its_start_and_its_end(claude):
    answer = bash(claude, "printf '😀%.0s' {1..1000}; echo end")
    assert answer == f"{'😀' * 100}\n[803 characters were left out.]\n{'😀' * 97}end"
    answer = bash(claude, "head -c 9000000 /dev/zero | tr '\\0' a")
    assert answer == f"{'a' * 200}\n[The rest was left out. Redirect it to a file.]"


def test_a_command_names_the_hosts_that_were_blocked(claude):
    answer = bash(claude, "curl -so /dev/null http://other.test/")
    assert answer == "The network policy blocked: other.test."


def test_create_view_and_edit(claude, shell, path):
    assert edit(claude, "create", path, file_text="één\n\ttwo\nthree\n") == f"Created {path}."
    assert edit(claude, "view", path) == "     1\téén\n     2\t\ttwo\n     3\tthree"
    assert edit(claude, "view", path, view_range=[3, -1]) == "     3\tthree"
    assert edit(claude, "view", path, view_range=[1, 1]) == "     1\téén"
    answer = edit(claude, "str_replace", path, old_str="\ttwo", new_str="$& \\1")
    assert answer == f"Edited {path}:\n     1\téén\n     2\t$& \\1\n     3\tthree"
    assert shell.call("file.read", path=path)["data"] == "één\n$& \\1\nthree\n".encode()


EDITS = [
    (b"a\nb\n", "insert", {"insert_line": 0, "insert_text": "x"}, b"x\na\nb\n"),
    (b"a\nb\n", "insert", {"insert_line": 1, "insert_text": "x\ny\n"}, b"a\nx\ny\nb\n"),
    (b"a\nb\n", "insert", {"insert_line": 2, "new_str": "x"}, b"a\nb\nx\n"),
    (b"a\nb", "insert", {"insert_line": 2, "insert_text": "x"}, b"a\nb\nx"),
    (b"", "insert", {"insert_line": 0, "insert_text": "x"}, b"x\n"),
    (b"a\r\nb\r\n", "insert", {"insert_line": 1, "insert_text": "x"}, b"a\r\nx\r\nb\r\n"),
    (b"a\r\nb\r\n", "str_replace", {"old_str": "a\nb", "new_str": "c\nd"}, b"c\r\nd\r\n"),
    (b"a\r\nb\nc\n", "str_replace", {"old_str": "b\nc", "new_str": "d\ne"}, b"a\r\nd\ne\n"),
    (b"\xe9 a\n", "str_replace", {"old_str": "a", "new_str": "é"}, b"\xe9 \xc3\xa9\n"),
    (b"a", "str_replace", {"old_str": "a"}, b""),
]


def test_an_edit_changes_only_what_it_names(claude, shell, path):
    for before, command, arguments, after in EDITS:
        shell.call("file.write", path=path, data=before, mode=0o750)
        edit(claude, command, path, **arguments)
        assert shell.call("file.read", path=path)["data"] == after
        assert shell.call("file.stat", path=path)["mode"] == 0o750


def test_long_files_and_directories(claude, shell):
    top = f"/tmp/.[{uuid.uuid4().hex[:4]}]"
    shell.output(f"mkdir -p '{top}'/{{a/b/c,.git/d}}; cd '{top}'; touch a/.e; seq 1000 >long")
    assert edit(claude, "view", top).splitlines()[1:] == [f"{top}/a", f"{top}/a/b", f"{top}/long"]
    assert edit(claude, "view", f"{top}/a/.e") == f"{top}/a/.e is empty."
    shown, _, note = edit(claude, "view", f"{top}/long").rpartition("\n")
    assert (len(shown), note) == (200, "[Cut in line 22 of 1000. Use view_range to see more.]")
    assert edit(claude, "view", f"{top}/long", view_range=[1000, 2000]) == "  1000\t1000"
    assert edit(claude, "view", "/usr").endswith("[There is more. View a directory further down.]")


def test_mistakes_leave_the_file_alone(claude, shell, path):
    shell.call("file.write", path=path, data=b"aaa\nb\nb\n")
    shell.output("truncate -s 17M /tmp/huge")
    for arguments, explanation in [
        ({"command": "undo_edit"}, 'one of view, create, str_replace, insert, not "undo_edit"'),
        ({"command": "create", "file_text": ""}, "exists already"),
        ({"command": "str_replace", "old_str": "c"}, '"c" is not in /tmp/'),
        ({"command": "str_replace", "old_str": "b"}, "more than once, as in lines 2 and 3."),
        ({"command": "str_replace", "old_str": "aa"}, "more than once, as in lines 1 and 1."),
        ({"command": "str_replace", "old_str": ""}, '"old_str" must be some text'),
        ({"command": "insert", "insert_line": 4, "insert_text": "x"}, "from 0 to 3, not 4."),
        ({"command": "insert", "insert_line": 1}, '"insert_text" is required'),
        ({"command": "view", "view_range": [4, 5]}, "from 1 to 3, with -1 for the last"),
        ({"command": "view", "view_range": [2, 1]}, "two lines in order"),
        ({"command": "view", "path": "notes.txt"}, '"path" must be absolute'),
        ({"command": "view", "path": "/tmp/absent"}, "/tmp/absent"),
        ({"command": "view", "path": "/usr/bin/true"}, "is not a text file"),
        ({"command": "view", "path": "/tmp/huge"}, "is over 16 MiB"),
        ({"command": "create", "path": "/proc/a", "file_text": ""}, "/proc/a"),
    ]:
        assert explanation in claude.refusal(EDITOR, {"path": path} | arguments)
    assert shell.call("file.read", path=path)["data"] == b"aaa\nb\nb\n"


def test_undo_goes_back_one_edit_at_a_time(make, shell, path):
    claude, undo = make(editor="text_editor_20250124"), {"command": "undo_edit", "path": path}
    edit(claude, "create", path, OLD_EDITOR, file_text="a\n")
    edit(claude, "str_replace", f"/tmp/..{path}", OLD_EDITOR, old_str="a", new_str="b")
    edit(claude, "insert", path, OLD_EDITOR, insert_line=1, new_str="c")
    edit(claude, "create", f"{path}.other", OLD_EDITOR, file_text="")

    shell.call("file.write", path=path, data=b"someone's work")
    assert "has changed since the last edit" in claude.refusal(OLD_EDITOR, undo)
    shell.call("file.write", path=path, data=b"b\nc\n")

    for earlier in b"b\n", b"a\n":
        claude.use(OLD_EDITOR, undo)
        assert shell.call("file.read", path=path)["data"] == earlier
    claude.use(OLD_EDITOR, undo)
    assert shell.call("file.glob", pattern=f"{path}*")["matches"] == [f"{path}.other"]
    assert claude.refusal(OLD_EDITOR, undo) == f"There is no edit of {path} to undo."


def test_a_session_that_has_ended_raises(make, manager):
    with manager.create(kind="shell") as session:
        claude = make(session)
    with pytest.raises(Exception) as raised:
        bash(claude, "true")
    assert raised.value.kind == "session_ended"


def test_a_ticket_that_may_not_act_raises(make, shell):
    manager = SimpleNamespace(url=shell.manager.url, token=shell.ticket("view"))
    claude = make(SimpleNamespace(id=shell.id, manager=manager))
    with pytest.raises(Exception) as raised:
        bash(claude, "true")
    assert raised.value.kind == "forbidden"


def test_the_wrong_kind_of_box_is_refused_at_once(manager, shell):
    from deskbox import AsyncDeskbox, Deskbox
    from deskbox.adapters.anthropic import AnthropicAdapter, AsyncAnthropicAdapter

    async def main():
        async with AsyncDeskbox(manager.url, manager.token).session(shell.id) as box:
            AnthropicAdapter(box, computer=None)

    with pytest.raises(TypeError, match="takes a Box"):
        asyncio.run(main())
    box = Deskbox(manager.url, manager.token).session(shell.id)
    with box, pytest.raises(TypeError, match="takes an AsyncBox"):
        AsyncAnthropicAdapter(box, computer=None)


def test_the_async_class(manager, shell):
    from deskbox import AsyncDeskbox
    from deskbox.adapters.anthropic import AsyncAnthropicAdapter

    async def main():
        async with AsyncDeskbox(manager.url, manager.token) as client:
            adapter = AsyncAnthropicAdapter(await client.session(shell.id), computer=None)
            return await adapter.handle([tool_use("bash", {"command": "echo $((6 * 7))"})])

    assert [words(result) for result in asyncio.run(main())] == ["42"]
