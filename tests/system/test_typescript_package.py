"""The TypeScript package, installed outside the checkout and used as a user would."""

import re
import shutil
import subprocess

import pytest

from harness.manager import ROOT, Manager, clean_environment
from harness.site import Site

INSTALL_S = 600

PROGRAM = """
import { Deskbox, FileNotFound, type Box } from "deskbox";

async function work(box: Box): Promise<string> {
  const { title, data } = await box.step({
    actions: [
      { method: "mouse.click", params: { x: 100, y: 100 } },
      { method: "keyboard.type", params: { text: "hello" } },
    ],
  });
  await box.file.write({ path: "/tmp/shot.png", data: data ?? "" });
  await box.download("/tmp/shot.png", "shot.png");
  const missing = await box.file.read({ path: "/missing" }).catch((error: unknown) => error);
  return `${title} ${missing instanceof FileNotFound}`;
}

export async function mistakes(box: Box) {
  // @ts-expect-error: there is no such button.
  await box.mouse.click({ button: "top" });
  // @ts-expect-error: the text is missing.
  await box.step({ actions: [{ method: "keyboard.type", params: {} }] });
  // @ts-expect-error: it is exit_code.
  return (await box.call("exec.run", { command: "true" })).exitCode;
}

const params = { kind: "headless", url: "http://site.test/page", allow: ["site.test"] } as const;
await using box = await new Deskbox().create(params);
console.log(await work(box));
"""

PAGE = """<textarea style="width: 90vw; height: 90vh" oninput="document.title = value">"""


def run(*command, cwd, **env):
    env = {"npm_config_cache": str(ROOT / "build/npm/cache"), "npm_config_offline": "true", **env}
    done = subprocess.run(
        command,
        cwd=cwd,
        env=clean_environment(**env),
        capture_output=True,
        text=True,
        timeout=INSTALL_S,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """The working tree, with nothing built. Building in ROOT would disturb other tests."""
    copy = tmp_path / "source"
    shutil.copytree(ROOT / "clients", copy / "clients", ignore=shutil.ignore_patterns("dist"))
    for name in "package.json", "package-lock.json", ".gitignore", "README.md", "LICENSE":
        shutil.copy(ROOT / name, copy)
    return copy


def tarball(source):
    (source / "node_modules").symlink_to(ROOT / "node_modules")
    return str(source / run("npm", "pack", "--silent", cwd=source).strip())


def git_url(source):
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for command in ["init"], ["add", "."], [*author, "commit", "-m", "All"]:
        run("git", *command, cwd=source)
    return f"git+file://{source}"


def examples_in_the_manual():
    return re.findall(r"```ts\n(.*?)```", (ROOT / "docs/typescript.md").read_text(), re.DOTALL)


def compile_in(project, *files):
    flags = "--strict", "--exactOptionalPropertyTypes", "--target", "es2022", "--module", "nodenext"
    run(ROOT / "node_modules/.bin/tsc", *flags, *files, cwd=project)


@pytest.mark.parametrize("package", [tarball, git_url])
def test_it_installs_checks_types_and_does_the_main_job(package, source, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    run("npm", "install", "--no-audit", package(source), cwd=project)
    shutil.rmtree(source)
    assert {path.name for path in project.glob("node_modules/[!.]*")} == {"deskbox", "ws"}

    # With no other package's types, and with the package's own declarations checked too.
    (project / "main.ts").write_text(PROGRAM)
    (project / "adapters.ts").write_text('import "deskbox/anthropic"; import "deskbox/openai";')
    compile_in(project, "main.ts", "adapters.ts")
    run("node", "adapters.js", cwd=project)

    with Site("site.test") as site, Manager(*site.flags) as manager:
        site.add("/page", PAGE)
        output = run("node", "main.js", cwd=project, DESKBOX_STATE_DIR=str(manager.state_dir))
        assert output == "hello true\n"
        assert (project / "shot.png").read_bytes().startswith(b"\x89PNG")
        assert manager.call("session.list")["sessions"] == []


def test_the_examples_in_the_manual_have_the_right_types(tmp_path):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/deskbox").symlink_to(ROOT)
    (tmp_path / "node_modules/@types").symlink_to(ROOT / "node_modules/@types")
    (tmp_path / "given.d.ts").write_text('declare const box: import("deskbox").Box;')

    examples = examples_in_the_manual()
    assert len(examples) > 3
    for number, example in enumerate(examples):
        (tmp_path / f"example{number}.ts").write_text(example + "export {};")
    compile_in(tmp_path, "--skipLibCheck", *tmp_path.glob("*.ts"))
