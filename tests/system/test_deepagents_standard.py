"""LangChain's own suite for sandbox backends, as its package has it."""

import inspect
import warnings

import pytest

from deskbox import Deskbox
from deskbox.deepagents import DeskboxSandbox
from harness.manager import Manager

with warnings.catch_warnings(action="ignore", category=pytest.PytestUnknownMarkWarning):
    from langchain_tests import integration_tests

Suite = integration_tests.SandboxIntegrationTests
Suite.__test__ = False

RELATIVE = "It expects relative paths, and BaseSandbox.glob returns absolute ones"

# tests/e2e/test_deepagents.py shows what the base class does instead.
CONTRADICT_THE_BASE_CLASS = {
    "test_write_existing_file_fails": "It expects a refusal, and BaseSandbox.write overwrites",
    "test_glob_with_directories": "It expects directories, and BaseSandbox.glob returns only files",
    "test_glob": RELATIVE,
    "test_glob_basic_pattern": RELATIVE,
    "test_glob_hidden_files_explicitly": RELATIVE,
    "test_glob_with_character_class": RELATIVE,
    "test_glob_with_question_mark": RELATIVE,
}

for name, reason in CONTRADICT_THE_BASE_CLASS.items():
    pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)(getattr(Suite, name))
for _, method in inspect.getmembers(Suite, inspect.iscoroutinefunction):
    pytest.mark.asyncio(method)


@pytest.mark.filterwarnings("ignore:Class-scoped fixtures defined as instance methods")
class TestDeskboxSandbox(Suite):
    __test__ = True

    @pytest.fixture(scope="class")
    def sandbox(self):
        with Manager() as manager, Deskbox(manager.url, manager.token).create(kind="shell") as box:
            yield DeskboxSandbox(box)
