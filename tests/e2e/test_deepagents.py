"""What DeskboxSandbox adds to deepagents' base class. LangChain's own suite is in tests/system."""

import asyncio
import random

import pytest

from deskbox import AsyncDeskbox, Deskbox, errors

# More than the threads of any loop's default executor.
AT_ONCE = 40


def wrap(box, **options):
    from deskbox.deepagents import DeskboxSandbox

    return DeskboxSandbox(box, **options)


@pytest.fixture(scope="module")
def sandbox(manager, shell):
    with Deskbox(manager.url, manager.token).session(shell.id) as box:
        yield wrap(box)


def test_a_command_gives_both_streams_in_order_and_its_status(sandbox, shell):
    done = sandbox.execute("echo $PWD; echo 中 >&2; printf 'a\\0b'; exit 42")
    assert (done.output, done.exit_code, done.truncated) == ("/home/agent\n中\na\0b", 42, False)
    assert sandbox.id == shell.id


def test_endless_output_is_truncated(sandbox):
    done = sandbox.execute("yes | head -c 5000000")
    assert (len(done.output), done.exit_code, done.truncated) == (4 << 20, 0, True)


def test_a_timeout_says_so(sandbox):
    hasty = wrap(sandbox.box, timeout=0.1)
    done = hasty.execute("sleep 99")
    assert (done.exit_code, "timed out after 0.1 s" in done.output) == (137, True)
    for timeout in 0, 60, 10**9:
        assert hasty.execute("sleep 0.15", timeout=timeout).exit_code == 0


def test_blocked_hosts_are_named_only_when_the_command_fails(sandbox):
    done = sandbox.execute("curl -sf http://site.test")
    assert done.output == "\n[deskbox: The session's network policy blocked site.test.]"
    assert sandbox.execute("curl -sf http://site.test; echo {}").output == "{}\n"


@pytest.mark.parametrize(("command", "timeout"), [("true", -1), ("a\0b", None), ("\ud800", None)])
def test_a_command_that_is_refused_is_a_failure_for_the_model(sandbox, command, timeout):
    done = sandbox.execute(command, timeout=timeout)
    assert (done.exit_code, done.output[:10]) == (1, "[deskbox: ")


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("ls", {"path": "/tmp"}),
        ("read", {"file_path": "/tmp/whole"}),
        ("write", {"file_path": "/tmp/whole", "content": "new"}),
        ("edit", {"file_path": "/tmp/whole", "old_string": "old", "new_string": "new"}),
        ("delete", {"file_path": "/tmp/whole"}),
        ("grep", {"pattern": "old", "path": "/tmp", "glob": "*/*"}),
        ("glob", {"pattern": "*", "path": "/tmp"}),
    ],
)
def test_a_lone_surrogate_is_an_error_for_the_model(sandbox, shell, method, arguments):
    sandbox.write("/tmp/whole", "old")
    for name, value in arguments.items():
        given = arguments | {name: value + "\ud83d"}
        error = getattr(sandbox, method)(*given.values()).error
        assert error.startswith(f"{name} is not valid Unicode")
        assert "\\ud83d" in error and error.isascii()
        assert asyncio.run(getattr(sandbox, f"a{method}")(**given)).error == error
    assert shell.output("cat /tmp/whole") == "old"


def test_a_lone_surrogate_in_a_path_fails_that_file(sandbox):
    sent = sandbox.upload_files([("/tmp/\ud83d", b""), ("/tmp/\ud83d", bytes(33 << 20))])
    for each in *sent, *sandbox.download_files(["/tmp/\ud83d"]):
        assert each.error.startswith("invalid_params: ") and each.error.isascii()


@pytest.mark.parametrize("size", [131_071, 131_072, 1 << 20])
def test_a_command_may_be_longer_than_an_argument(sandbox, size):
    head, tail = "cat; wc -c <<'END'; exit 3\n", "\nEND"
    filler = size - len(head + tail)
    done = sandbox.execute(head + "x" * filler + tail)
    assert (done.output, done.exit_code) == (f"{filler + 1}\n", 3)


def test_the_largest_inline_edit_fits(sandbox, shell):
    sandbox.write("/tmp/edited", "old")
    assert sandbox.edit("/tmp/edited", "old", "é" * 24_000).occurrences == 1
    assert shell.output("cat /tmp/edited") == "é" * 24_000


def test_each_file_has_its_own_error(sandbox):
    paths = ["relative", "/tmp", "/proc/version", "/tmp/new/empty"]
    sent = sandbox.upload_files([(path, b"") for path in paths])
    assert [each.error for each in sent] == [
        "invalid_path",
        "is_directory",
        "permission_denied",
        None,
    ]
    got = sandbox.download_files(["/missing", "/tmp/new/empty"])
    assert [(each.error, each.content) for each in got] == [("file_not_found", None), (None, b"")]
    assert sandbox.write("/tmp", "").error == "Failed to write file '/tmp': is_directory"


def test_a_file_may_be_larger_than_a_message(sandbox, shell):
    data = random.Random(1).randbytes(1 << 20) * 64 + b"end"
    shell.output("touch /tmp/大 && chmod 700 /tmp/大 && truncate -s 2G /tmp/sparse")
    sent = sandbox.upload_files([("/tmp/大", data), ("/tmp", data)])
    assert [each.error for each in sent] == [None, "is_directory"]
    assert shell.output("stat -c %a /tmp/大") == "700\n"
    large, sparse = sandbox.download_files(["/tmp/大", "/tmp/sparse"])
    assert (large.content == data, sparse.error[:11]) == (True, "too_large: ")


@pytest.mark.parametrize("directory", ["large_tool_results", "conversation_history/media", "blobs"])
def test_deepagents_can_keep_its_artifacts_below_the_root(sandbox, shell, directory):
    assert sandbox.write(f"/{directory}/one", "kept").error is None
    assert shell.output(f"cd /{directory} && touch two && cat one") == "kept"


def test_the_base_class_overwrites_and_globs_files_by_absolute_paths(sandbox, shell):
    """These are the reasons for the standard suite's expected failures."""
    from deepagents.backends.sandbox import BaseSandbox

    shell.output("mkdir -p /tmp/base/folder && echo old >/tmp/base/file")
    assert BaseSandbox.write(sandbox, "/tmp/base/file", "new").error is None
    assert shell.output("cat /tmp/base/file") == "new"
    found = BaseSandbox.glob(sandbox, "*", "/tmp/base")
    assert [match["path"] for match in found.matches] == ["/tmp/base/file"]


def test_awaited_commands_all_run_at_once(sandbox):
    meet = f"touch /tmp/met/$$; until set /tmp/met/*; [ $# = {AT_ONCE} ]; do sleep 0.2; done"

    async def together():
        return await asyncio.gather(*(sandbox.aexecute(meet, timeout=60) for _ in range(AT_ONCE)))

    sandbox.execute("mkdir /tmp/met")
    assert {done.exit_code for done in asyncio.run(together())} == {0}


def test_an_async_box_is_awaited_and_never_blocks_its_loop(manager, shell):
    async def use():
        async with await AsyncDeskbox(manager.url, manager.token).session(shell.id) as box:
            sandbox = wrap(box)
            assert (await sandbox.awrite("/tmp/awaited", "text")).error is None
            assert (await sandbox.aread("/tmp/awaited")).file_data["content"] == "text"
            assert (await sandbox.adelete("/tmp/awaited")).error is None
            assert (await sandbox.adownload_files(["/tmp/awaited"]))[0].error == "file_not_found"
            with pytest.raises(RuntimeError, match="ainvoke"):
                sandbox.execute("true")

    asyncio.run(use())


def test_a_full_disk_is_an_error_of_that_file_and_an_ended_session_raises(manager):
    with Deskbox(manager.url, manager.token).create(kind="shell", disk_mb=8) as box:
        sandbox = wrap(box)
        large, small = sandbox.upload_files([("/tmp/large", bytes(9 << 20)), ("/tmp/small", b"x")])
        assert (large.error[:10], small.error) == ("no_space: ", None)

        manager.call("session.destroy", session=box.id)
        with pytest.raises(errors.SessionEnded):
            sandbox.execute("true")
        with pytest.raises(errors.SessionEnded):
            sandbox.write("/tmp/small", "")
        with pytest.raises(errors.SessionEnded):
            sandbox.download_files(["/tmp/small"])
