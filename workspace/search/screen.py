"""A pytest plugin that traces failing tests, and screens edits against them without restarting.

It reads a job from $HELIX_SCREEN_JOB and appends its findings to $HELIX_SCREEN_REPORT. Every run of the
tests is in a fork of the process that collected them. A finding only orders the search: an edit counts
once the real tests pass with it.
"""

from __future__ import annotations
import __future__

import ast
import gc
import inspect
import json
import os
import resource
import signal
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import CodeType, FrameType, FunctionType
from typing import Any, NoReturn

import pytest

# A fork's exit status is its place in this list. Any other end is "slow".
VERDICTS = ["passes", "fails", "invalid", "unknown"]
MAX_EXTRA_MEMORY_BYTES = 1 << 30
MAX_TRACE_SECONDS = 10.0
MAX_BASELINE_SECONDS = 2.0
MIN_TRIAL_SECONDS = 0.2
FUTURE_FLAGS = __future__.annotations.compiler_flag

with open(os.environ["HELIX_SCREEN_JOB"], encoding="utf-8") as job_file:
    JOB = json.load(job_file)
ROOT = os.path.join(JOB["root"], "")
LIVE_FUNCTIONS: list[FunctionType] = []
executed: defaultdict[str, set[int]] = defaultdict(set)


def report(**finding: object) -> None:
    with open(os.environ["HELIX_SCREEN_REPORT"], "a", encoding="utf-8") as file:
        file.write(json.dumps(finding) + "\n")


def trace(frame: FrameType, _event: str, _argument: object) -> Any:
    path = frame.f_code.co_filename
    if not path.startswith(ROOT) or "site-packages" in path:
        return None
    executed[path].add(frame.f_lineno or 1)
    return trace


def report_executed(stage: str) -> None:
    sys.settrace(None)
    report(stage=stage, lines={os.path.relpath(path, ROOT): sorted(each) for path, each in executed.items()})
    executed.clear()


def leave(verdict: str) -> NoReturn:
    if JOB["trace"] and verdict == "fails":
        report_executed("test")
    os._exit(VERDICTS.index(verdict))


def in_fork(work: Callable[[], None], seconds: float) -> tuple[str, float]:
    """Gives the verdict, and the processor time that it took."""
    child = os.fork()
    if child == 0:
        try:
            with open("/proc/self/statm", encoding="ascii") as sizes:
                limit = int(sizes.read().split()[0]) * resource.getpagesize() + MAX_EXTRA_MEMORY_BYTES
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
            # Processor time does not depend on the machine's load; the alarm is for a deadlock.
            signal.setitimer(signal.ITIMER_PROF, seconds)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, 2 + 5 * seconds)
            work()
            leave("passes")
        finally:
            os._exit(VERDICTS.index("unknown"))
    _, status, usage = os.wait4(child, 0)
    code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else len(VERDICTS)
    return VERDICTS[code] if code < len(VERDICTS) else "slow", usage.ru_utime + usage.ru_stime


def run_tests(items: list[pytest.Item]) -> None:
    for item in items:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)


def run_traced(item: pytest.Item) -> None:
    signal.signal(signal.SIGPROF, lambda *_: leave("fails"))
    threading.settrace(trace)
    sys.settrace(trace)
    run_tests([item])


class Module:
    """A source file, whose functions can be given edited code while they are in use."""

    def __init__(self, path: str) -> None:
        self.path = ROOT + path
        with open(self.path, "rb") as file:
            self.lines = file.read().splitlines(keepends=True)
        self.statements = ast.parse(b"".join(self.lines)).body
        self.functions: defaultdict[tuple[str, int], list[FunctionType]] = defaultdict(list)
        self.flags = 0
        for each in LIVE_FUNCTIONS:
            if each.__code__.co_filename == self.path:
                self.functions[each.__code__.co_name, each.__code__.co_firstlineno].append(each)
                self.flags |= each.__code__.co_flags & FUTURE_FLAGS

    def apply(self, line: int, text: str) -> None:
        """Compiles only the top-level statement around the line, as it was and as edited."""
        statement = next(each for each in self.statements if (each.end_lineno or 0) > line)
        first = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])]) - 1

        def compiled(middle: bytes) -> CodeType:
            parts = [
                b"\n" * first,
                *self.lines[first:line],
                middle,
                *self.lines[line + 1 : statement.end_lineno],
            ]
            code: CodeType = compile(b"".join(parts), self.path, "exec", self.flags, dont_inherit=True)
            return code

        old = compiled(self.lines[line])
        try:
            new = compiled(text.encode())
        except SyntaxError:
            leave("invalid")
        if isinstance(statement, (ast.Assign, ast.AnnAssign)):
            for module in list(sys.modules.values()):
                if getattr(module, "__file__", None) == self.path:
                    exec(new, vars(module))
        else:
            self.swap(old, new, in_function=False)

    def swap(self, old: CodeType, new: CodeType, in_function: bool) -> None:
        is_function = old.co_flags & inspect.CO_NEWLOCALS and not old.co_name.endswith(("comp>", "expr>"))
        if is_function:
            for function in self.functions[old.co_name, old.co_firstlineno]:
                function.__code__ = new
        elif not in_function and own_part(old) != own_part(new):
            # This code ran on import, and what it did cannot be taken back.
            leave("unknown")
        for old_child, new_child in zip(children(old), children(new)):  # noqa: B905
            self.swap(old_child, new_child, in_function or bool(is_function))


def children(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def own_part(code: CodeType) -> object:
    return (
        code.co_code,
        code.co_names,
        [repr(each) for each in code.co_consts if not isinstance(each, CodeType)],
    )


def screen(items: list[pytest.Item]) -> None:
    LIVE_FUNCTIONS.extend(each for each in gc.get_objects() if type(each) is FunctionType)
    gc.freeze()
    runs = [(*in_fork(partial(run_tests, [item]), MAX_BASELINE_SECONDS), item) for item in items]
    # A test that passes here, away from its suite, says nothing. The quickest of the rest goes first.
    failing = sorted((run for run in runs if run[0] != "passes"), key=lambda run: run[1])
    seconds = MIN_TRIAL_SECONDS + 3 * sum(took for _, took, _ in failing)
    module_at = lru_cache(maxsize=None)(Module)

    def trial(module: Module, line: int, text: str) -> None:
        module.apply(line, text)
        run_tests([item for _, _, item in failing])

    deadline = time.monotonic() + JOB["seconds"]
    for edit in JOB["edits"] if failing else []:
        verdict, _ = in_fork(
            partial(trial, module_at(edit["path"]), edit["first_line"], edit["text"]), seconds
        )
        report(verdict=verdict)
        if verdict == "passes" or time.monotonic() > deadline:
            return


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Iterator[None]:
    config.option.numprocesses = 0  # pytest-xdist would run the tests elsewhere
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    # Leaving here skips formatting the failure, which often takes longer than the test.
    if call.excinfo is not None or getattr(item, "_excinfo", None):
        leave("fails")


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: pytest.Session) -> NoReturn:
    items = session.items[: JOB["max_tests"]]
    if JOB["trace"]:
        report_executed("import")
        for item in items:
            in_fork(partial(run_traced, item), MAX_TRACE_SECONDS / len(items))
    else:
        screen(items)
    os._exit(0)


if JOB["trace"]:
    sys.settrace(trace)
