"""Runs every mutant in a forked process, and lists those that no test kills.

    python -m tools.mutation SURVIVORS_FILE [OPTION...]

Tests are collected once, and a mutant runs only those that cover its statement, for at most
`--seconds`. No file in the checkout is modified. Requires `fork`.
"""

import argparse
import gc
import math
import multiprocessing
import os
import re
import resource
import signal
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import coverage
import pytest
from _pytest.runner import runtestprotocol

from tools.mutation.mutants import (
    clear_caches,
    generate_mutants,
    import_module,
    list_verdict_modules,
)

PYTEST_OPTIONS = ["-x", "-s", "--tb=no", "--assert=plain", "-m", "not slow"]
PYTEST_OPTIONS += ["-o", "tmp_path_retention_policy=failed"]
PYTEST_OPTIONS += [f"-pno:{name}" for name in ("cacheprovider", "hypothesispytest", "logging")]
_MAX_CPU_SECONDS, _MAX_MEMORY_BYTES = 30, 3 << 30
_MAX_TEST_CPU_SECONDS = 1
# Audit events of tests that wait on a process or thread: under load, a timeout would be a kill.
_CONCURRENCY_EVENTS = {"subprocess.Popen", "os.fork", "_thread.start_joinable_thread"}

# The workers inherit these by `fork`: mutants and tests cannot be pickled.
MUTANTS, ITEMS = [], []
EXCLUDED_TEST_IDS = set()
OPTIONS = argparse.Namespace()
SOURCE_LINES = {}
TESTS_BY_LINE = defaultdict(set)
"""The indexes of the tests that cover each (module path, line)."""
LINES_BY_TEST = defaultdict(set)
"""The covered lines, for each (module path, test index)."""


def find_test_directories(paths):
    """Return the test directories of the packages that contain `paths`, and of the vectors."""
    directories = {Path("tests", path.parent.name) for path in paths} | {Path("tests/vectors")}
    return sorted(str(directory) for directory in directories if directory.is_dir())


def run_test(item):
    """Run the pytest `item` and return whether it passed."""
    return not any(report.failed for report in runtestprotocol(item, log=False))


def trace_tests(paths):
    """Record which tests cover each line of `paths`, and sort `ITEMS` with the fastest first.

    Excludes tests that fail, are slow, or start a thread or a process other than git.
    """
    tracer = coverage.Coverage(data_file=None, include=list(map(str, paths)), config_file=False)
    tracer.set_option("run:core", "ctrace")  # The default core records only a line's first test.
    seconds, concurrency_events = {}, []

    def record_event(event, arguments):
        is_git = event == "subprocess.Popen" and Path(arguments[0]).name == "git"
        if event in _CONCURRENCY_EVENTS and not is_git:
            concurrency_events.append(event)

    sys.addaudithook(record_event)
    modules = [import_module(path) for path in paths]
    with tracer.collect():
        for item in ITEMS:
            tracer.switch_context(item.nodeid)
            for module in modules:
                clear_caches(module)
            concurrency_events.clear()
            start = time.process_time()
            if not (has_passed := run_test(item)):
                print(f"excluded: {item.nodeid} fails with no mutant", file=sys.stderr)
            is_usable = has_passed and not concurrency_events
            seconds[item] = time.process_time() - start if is_usable else math.inf
    EXCLUDED_TEST_IDS.update(i.nodeid for i in ITEMS if seconds[i] > _MAX_TEST_CPU_SECONDS)
    ITEMS[:] = sorted((i for i in ITEMS if i.nodeid not in EXCLUDED_TEST_IDS), key=seconds.get)
    indexes = {item.nodeid: index for index, item in enumerate(ITEMS)}
    for path in paths:
        SOURCE_LINES[path] = path.read_text(encoding="utf-8").splitlines()
        for line, test_ids in tracer.get_data().contexts_by_lineno(str(path.resolve())).items():
            tests = TESTS_BY_LINE[path, line] = {indexes[i] for i in test_ids if i in indexes}
            for index in tests:
                LINES_BY_TEST[path, index].add(line)


def sort_tests(path, tests):
    """Return the indexes `tests`, first one for each distinct set of lines covered in `path`."""
    counts, ranks = Counter(), {}
    for index in sorted(tests):
        lines = frozenset(LINES_BY_TEST[path, index])
        ranks[index] = counts[lines]
        counts[lines] += 1
    return sorted(ranks, key=ranks.get)


def find_tests_using(names):
    """Return the indexes of the tests that cover a line with one of the constants `names`."""
    pattern = re.compile(rf"\b({'|'.join(names)})\b")
    keys = [key for key in TESTS_BY_LINE if pattern.search(SOURCE_LINES[key[0]][key[1] - 1])]
    return set().union(*map(TESTS_BY_LINE.get, keys))


def run_mutant(mutant, kill_counts, current_test):
    """Run `is_killed(mutant, kill_counts, current_test)` in a child; return the outcome's name."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if -status in (signal.SIGXCPU, signal.SIGALRM):
            return "timed out"
        return {0: "survived", 1: "killed"}.get(status, "crashed")
    status = 2
    try:
        # A mutant that waits on git's pipe uses no CPU time.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(OPTIONS.timeout)
        resource.setrlimit(resource.RLIMIT_CPU, (_MAX_CPU_SECONDS, _MAX_CPU_SECONDS + 1))
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        status = int(is_killed(mutant, kill_counts, current_test))
    finally:
        os._exit(status)


def is_killed(mutant, kill_counts, current_test):
    """Apply `mutant` to this process and return whether a test fails.

    Tests with the highest `kill_counts` run first; `current_test` receives each one's index.
    """
    if mutant.function:
        mutant.swap_function()
        tests = set().union(*(TESTS_BY_LINE[mutant.path, line] for line in mutant.lines))
    elif mutant.constant:
        tests = find_tests_using(mutant.swap_constant())
    else:
        return is_killed_after_import(mutant)
    # A test that killed another mutant of this function is the most likely to kill this one.
    ordered = sorted(sort_tests(mutant.path, tests), key=lambda index: -kill_counts[index])
    for current_test.value in ordered:
        if not run_test(ITEMS[current_test.value]):
            return True
        if time.process_time() > OPTIONS.seconds:
            break
    return False


def is_killed_after_import(mutant):
    """Import the project again with `mutant`, and return whether a test file fails."""
    mutant.swap_module()
    line_counts = Counter()
    for index, item in enumerate(ITEMS):
        line_counts[item.path] += len(LINES_BY_TEST[mutant.path, index])
    for file, _ in line_counts.most_common():
        if pytest.main([*PYTEST_OPTIONS, str(file)], [DeselectPlugin()]):
            return True
        if time.process_time() > OPTIONS.seconds:
            break
    return False


def check_controls():
    """Exit unless a no-op mutant survives: otherwise the kills would prove nothing."""
    by_swap_method = {(not mutant.function, not mutant.constant): mutant for mutant in MUTANTS}
    for mutant in by_swap_method.values():
        identity = replace(mutant.mutation, mutated_node=mutant.mutation.original_node)
        control = mutant._replace(mutation=identity)
        if run_mutant(control, Counter(), multiprocessing.RawValue("i")) != "survived":
            pytest.exit(f"the tests fail on an unchanged {mutant.path}", 2)


def run_mutant_group(indexes):
    """Return (index, outcome) for the mutants at `indexes`, which are in one function."""
    kill_counts, current_test, outcomes = Counter(), multiprocessing.RawValue("i"), []
    for index in indexes:
        outcomes.append(run_mutant(MUTANTS[index], kill_counts, current_test))
        kill_counts[current_test.value] += outcomes[-1] == "killed"
    return list(zip(indexes, outcomes, strict=True))


class DeselectPlugin:
    """A pytest plugin that removes the tests in `EXCLUDED_TEST_IDS`."""

    def pytest_collection_modifyitems(self, items):
        """Filter the collected `items` in place."""
        items[:] = [item for item in items if item.nodeid not in EXCLUDED_TEST_IDS]


class MutationPlugin:
    """A pytest plugin that runs the mutants of `paths` in `jobs` workers and lists `survivors`."""

    def __init__(self, paths, survivors, jobs):
        self.paths, self.survivors, self.jobs = paths, survivors, jobs

    def pytest_runtestloop(self, session):
        """Replace the test loop of `session` with the mutation run, and return True."""
        if session.testsfailed:
            pytest.exit(f"{session.testsfailed} test modules cannot be collected", 2)
        ITEMS.extend(session.items)
        trace_tests(self.paths)
        gc.freeze()
        check_controls()
        groups = groupby(range(len(MUTANTS)), lambda i: (MUTANTS[i].path, MUTANTS[i].function))
        outcome_counts = Counter()
        with (
            ProcessPoolExecutor(self.jobs, multiprocessing.get_context("fork")) as pool,
            self.survivors.open("w", encoding="utf-8", buffering=1) as stream,
        ):
            for results in pool.map(run_mutant_group, [list(group) for _, group in groups]):
                for index, outcome in results:
                    outcome_counts[outcome] += 1
                    if outcome != "killed":
                        mutant = MUTANTS[index]
                        line = mutant.mutation.source_span.start_line
                        print(outcome, line, mutant.name, sep="\t", file=stream)
                print(f"\r{outcome_counts.total():,} of {len(MUTANTS):,}", end="", file=sys.stderr)
        counts = ", ".join(
            f"{count:,} {outcome}" for outcome, count in outcome_counts.most_common()
        )
        print(f"\n{len(MUTANTS):,} mutants, {len(ITEMS):,} tests: {counts}")
        return True


def main():
    """Run the selected mutants and return pytest's exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("survivors", type=Path, help="output file for the mutants not killed")
    parser.add_argument(
        "--again", type=Path, metavar="FILE", help="run only the mutants listed in FILE"
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="filter mutants by name")
    parser.add_argument("--jobs", type=int, default=os.process_cpu_count(), help="worker count")
    parser.add_argument(
        "--tests", nargs="+", metavar="PATH", help="tests to run instead of the default"
    )
    parser.add_argument("--modules", default="", metavar="REGEX", help="filter modules by path")
    parser.add_argument(
        "--seconds", type=float, default=1, help="CPU time after which a mutant starts no test"
    )
    parser.add_argument("--timeout", type=int, default=120, help="wall-clock seconds per mutant")
    args = parser.parse_args(namespace=OPTIONS)
    paths = [path for path in list_verdict_modules() if re.search(args.modules, str(path))]
    MUTANTS.extend(
        m for path in paths for m in generate_mutants(path) if re.search(args.only, m.name)
    )
    if args.again:
        lines = args.again.read_text(encoding="utf-8").splitlines()
        names = {line.split("\t")[-1] for line in lines}
        MUTANTS[:] = [mutant for mutant in MUTANTS if mutant.name in names]
    plugin = MutationPlugin(paths, args.survivors, args.jobs)
    return pytest.main(
        [*PYTEST_OPTIONS, "-qq", *(args.tests or find_test_directories(paths))], plugins=[plugin]
    )


if __name__ == "__main__":
    sys.exit(main())
