#!/usr/bin/env python3
"""Run the conformance cases against a command. README.md specifies the protocol.

A case passes only on explicit output: a report with verdicts, a state, canonical bytes, or a
rejection with an error code. A command that crashes or rejects its arguments passes no case.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from xml.etree import ElementTree

VECTORS_DIRECTORY = Path(__file__).resolve().parent
CASES_DIRECTORY = VECTORS_DIRECTORY / "cases"
REJECTION_PATTERN = re.compile(rb"\[(input\.[a-z-]+)\]\s*\Z")
CI_MARKER_PATTERN = re.compile(r"#(?=#)|\[(?=\[ATTACHMENT)")
_PROTOCOL_HINT = (
    "hint: COMMAND is called with pith-verify's arguments, such as "
    '`canonicalize FILE --form pith`; see "Protocol" in the README.md of the cases'
)
MAX_TIMEOUT_SECONDS = 86_400


class CommandResult(NamedTuple):
    """The exit status and output of one invocation of the command under test."""

    status: int
    stdout: bytes
    stderr: bytes

    def __str__(self) -> str:
        return f"exit {self.status}, stdout {self.stdout[:200]!r}, stderr {self.stderr[-200:]!r}"


class CaseResult(NamedTuple):
    """The outcome of one case, in text that is safe to print. It passed if nothing mismatched."""

    name: str
    why: str
    mismatches: list[str]


Case = dict[str, Any]
Invoker = Callable[[list[str]], CommandResult]


def load_cases(directory: Path = CASES_DIRECTORY) -> dict[str, Case]:
    """Return the cases in `directory`, keyed by `FILE/CASE`.

    Raises ValueError for invalid JSON or a duplicate name, and OSError for an unreadable file.
    """
    cases: dict[str, Case] = {}
    for path in sorted(directory.glob("*.json")):
        for case in json.loads(path.read_bytes())["cases"]:
            name = f"{path.stem}/{case['name']}"
            if cases.setdefault(name, case) is not case:
                raise ValueError(f"duplicate case name {name}")
    return cases


def decode_parts(parts: Any) -> bytes:
    """Return the bytes that `parts`, the `bytes` member of a case, encodes.

    Raises ValueError for invalid hex or a file outside `vectors/`, and OSError for an unreadable
    file.
    """
    if isinstance(parts, str):
        return parts.encode()
    if isinstance(parts, list):
        return b"".join(map(decode_parts, parts))
    if "hex" in parts:
        return bytes.fromhex(parts["hex"])
    if "file" in parts:
        return _resolve_path(VECTORS_DIRECTORY, parts["file"]).read_bytes()
    return decode_parts(parts["repeat"]) * int(parts["times"])


def run_case(case: Case, invoke: Invoker, directory: Path, check_codes: bool = False) -> list[str]:
    """Write the files of `case` to `directory`, call `invoke`, and return a message per mismatch.

    Finding codes are compared only if `check_codes` is true. Raises ValueError if a path of the
    case is outside `directory`.
    """
    input_paths = [
        _write_file(directory / "inputs", file["path"], file["bytes"]) for file in case["files"]
    ]
    arguments = [case["task"], *input_paths, *_build_options(case, directory)]
    if "baseline" in case:
        arguments += ["--baseline", str((directory / "baseline").resolve())]
        # A report lists a file of the baseline only if its record is missing.
        input_paths += [
            _write_file(directory / "baseline", file["path"], file["bytes"])
            for file in case["baseline"]
        ]

    def invoke_task(extra_arguments: list[str]) -> CommandResult:
        return invoke([*arguments, *extra_arguments])

    if case["task"] == "canonicalize":
        return list(_check_canonical_forms(case, invoke_task, check_codes))
    if case["task"] == "replay":
        return list(_check_state(case, invoke_task))
    return list(_check_verdicts(case, invoke_task, input_paths, check_codes))


def _resolve_path(directory: Path, name: str) -> Path:
    path = (directory / name).resolve()
    if not path.is_relative_to(directory):
        raise ValueError(f"path {name!r} is outside the directory {directory}")
    return path


def _write_file(directory: Path, name: str, parts: Any) -> str:
    path = _resolve_path(directory.resolve(), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(decode_parts(parts))
    return str(path)


def _build_options(case: Case, directory: Path) -> Iterator[str]:
    for index, key in enumerate(case.get("keys", ())):
        if labels := {name: key[name] for name in ("key_id", "rotates_at") if name in key}:
            text = json.dumps({"algorithm": "ed25519", "public_key_hex": key["hex"], **labels})
            yield from ("--key-file", _write_file(directory, f"key-{index}.json", text))
        else:
            yield from ("--key", key["hex"])
    if "expect" in case:
        yield from ("--expect", case["expect"])
    if "arxiv_metadata" in case:
        yield "--arxiv-metadata"
        yield _write_file(directory, "arxiv.jsonl", case["arxiv_metadata"])
    if "papers" in case:
        yield from ("--papers", _write_file(directory, "papers.txt", case["papers"]))
    if "block_headers" in case:
        yield "--block-headers"
        yield _write_file(directory, "headers.txt", case["block_headers"])
    for name, value in case.get("policy", {}).items():
        yield f"--{name.replace('_', '-')}"
        if value is not True:
            yield ",".join(value)


def _check_canonical_forms(case: Case, invoke: Invoker, check_codes: bool) -> Iterator[str]:
    for form, expected in case["expected"].items():
        result = invoke(["--form", form])
        if "bytes" in expected:
            expected_bytes = decode_parts(expected["bytes"])
            if (result.status, result.stdout) != (0, expected_bytes):
                yield f"{form}: expected {expected_bytes[:200]!r}, got {result}"
            continue
        rejection = REJECTION_PATTERN.search(result.stderr)
        if (result.status, result.stdout) != (1, b"") or not rejection:
            yield f"{form}: expected a rejection, got {result}"
        elif check_codes and rejection[1].decode() != expected["refused"]:
            yield f"{form}: expected {expected['refused']}, got {rejection[1].decode()}"


def _check_verdicts(
    case: Case, invoke: Invoker, input_paths: list[str], check_codes: bool
) -> Iterator[str]:
    result, expected_documents = invoke(["--format", "json"]), case["expected"]["documents"]
    try:
        reports = json.loads(result.stdout)["pages" if case["task"] == "citations" else "documents"]
        if "papers" not in case:  # The entry of a missing paper has no input path.
            reports = sorted(reports, key=lambda report: input_paths.index(report["input"]))
        actual_verdicts = [report["verdict"] for report in reports]
        expected_verdicts = [document["verdict"] for document in expected_documents]
        if actual_verdicts != expected_verdicts:
            yield f"expected {expected_verdicts}, got {actual_verdicts!a}"
        if check_codes:
            for expected, report in zip(expected_documents, reports, strict=False):
                yield from _check_codes(expected, report)
    except (ValueError, LookupError, TypeError):
        yield f"expected a report, got {result}"
        return
    yield from _check_exit_status(case, result)
    if "refused_key" in case:
        # The two invocations differ only in this key, so the key is the cause of exit 2.
        result = invoke(["--format", "json", "--key", case["refused_key"]])
        if (result.status, result.stdout) != (2, b""):
            yield f"expected refused_key to be rejected with exit 2, got {result}"


def _check_codes(expected: dict[str, Any], report: dict[str, Any]) -> Iterator[str]:
    actual_codes = {finding["code"] for finding in report["findings"]}
    required_codes = set(expected.get("codes", ()))
    allowed_codes = required_codes | set(expected.get("other_codes", actual_codes))
    if not required_codes <= actual_codes <= allowed_codes:
        yield f"expected the codes {sorted(required_codes)}, got {sorted(actual_codes)!a}"
    for code in expected.get("stopped_by", ()):
        if code not in report["stopped_by"]:
            yield f"expected {code} in stopped_by, got {report['stopped_by']!a}"


def _check_state(case: Case, invoke: Invoker) -> Iterator[str]:
    result = invoke([])
    for pointer, expected in case["expected"]["state"].items():
        try:
            actual = json.loads(result.stdout)
            for name in pointer.split("/")[1:]:
                actual = actual[name]
        except (ValueError, LookupError, TypeError):
            yield f"expected a state with {pointer!r}, got {result}"
            return
        # Compare the JSON text, because `True == 1 == 1.0` in Python.
        expected, actual = (json.dumps(value, sort_keys=True) for value in (expected, actual))
        if actual != expected:
            yield f"at {pointer!r} expected {expected[:400]}, got {actual[:400]}"
    yield from _check_exit_status(case, result)


def _check_exit_status(case: Case, result: CommandResult) -> Iterator[str]:
    expected_status = 0 if case["expected"]["passes"] else 1
    if result.status != expected_status:
        yield f"expected exit {expected_status}, got exit {result.status}"


def _run_command(command: list[str], timeout: float, arguments: list[str]) -> CommandResult:
    process = subprocess.run(
        [*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
    )
    return CommandResult(process.returncode, process.stdout, process.stderr)


def _parse_timeout(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= MAX_TIMEOUT_SECONDS:
            return float(text)
    message = f"{text!r} is not a number of seconds in (0, {MAX_TIMEOUT_SECONDS}]"
    raise argparse.ArgumentTypeError(message)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `run_suite` reads to `parser`."""
    add_argument = parser.add_argument
    for option, action in (("--only", "run only"), ("--skip", "skip")):
        help_text = f"{action} the cases that match GLOB (repeatable)"
        add_argument(option, action="append", default=[], metavar="GLOB", help=help_text)
    add_argument("--codes", action="store_true", help="also compare pith-verify's finding codes")
    add_argument("--format", choices=tuple(_WRITERS), default="text", help="default: text")
    add_argument(
        "--cases", type=Path, default=CASES_DIRECTORY, metavar="DIR", help="read the cases from DIR"
    )
    add_argument("--keep", type=Path, metavar="DIR", help="keep each case's files in DIR/NAME")
    help_text = "per invocation (default: 30)"
    add_argument("--timeout", type=_parse_timeout, default=30, metavar="SECONDS", help=help_text)
    add_argument("command", nargs="+", metavar="COMMAND", help="the command under test, after --")


def _select_cases(cases: dict[str, Case], only: list[str], skip: list[str]) -> dict[str, Case]:
    def match_names(globs: list[str]) -> set[str]:
        return {name for name in cases for glob in globs if fnmatchcase(name, glob)}

    for glob in only + skip:
        if not match_names([glob]):
            raise ValueError(f"no case matches {glob!r}")
    names = match_names(only or ["*"]) - match_names(skip)
    if not names:
        raise ValueError("there is no case to run")
    return {name: case for name, case in cases.items() if name in names}


def _run_cases(
    cases: dict[str, Case], invoke: Invoker, check_codes: bool, keep_directory: Path | None
) -> Iterator[CaseResult]:
    """Run each of `cases`, and yield its result."""
    for name, case in cases.items():
        try:
            with (
                nullcontext(_resolve_path(keep_directory.resolve(), name))
                if keep_directory
                else TemporaryDirectory() as directory
            ):
                mismatches = run_case(case, invoke, Path(directory), check_codes)
        except subprocess.TimeoutExpired as error:
            mismatches = [f"timed out after {error.timeout:g} s"]
        yield CaseResult(
            _escape_text(name), _escape_text(case["why"]), [*map(_escape_text, mismatches)]
        )


def _escape_text(text: str) -> str:
    """Return `text` without unprintable characters, or markers that a CI service would execute."""
    text = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    return CI_MARKER_PATTERN.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def _write_text(results: Iterable[CaseResult], skip_count: int) -> int:
    pass_count = failure_count = 0
    for name, reason, mismatches in results:
        if mismatches:
            failure_count += 1
            print(f"WRONG {name}: {reason}", *mismatches, sep="\n    ", flush=True)
        else:
            pass_count += 1
    print(f"{pass_count} right, {failure_count} wrong, {skip_count} not run")
    if failure_count and not pass_count:
        print(_PROTOCOL_HINT)
    return failure_count


def _write_json(results: Iterable[CaseResult], skip_count: int) -> int:
    cases = [{**result._asdict(), "passed": not result.mismatches} for result in results]
    failure_count = sum(not case["passed"] for case in cases)
    counts = {"right": len(cases) - failure_count, "wrong": failure_count, "not_run": skip_count}
    summary = {**counts, "passed": not failure_count}
    print(json.dumps({"conformance_version": 1, "cases": cases, "summary": summary}, indent=2))
    return failure_count


def _write_junit(results: Iterable[CaseResult], skip_count: int) -> int:
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name="pith-verify conformance")
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="not_run", value=str(skip_count))
    for name, reason, mismatches in results:
        file_name = name.partition("/")[0]
        test_case = ElementTree.SubElement(suite, "testcase", classname=file_name, name=name)
        if mismatches:
            failure = ElementTree.SubElement(test_case, "failure", message=mismatches[0])
            failure.text = "\n".join([reason, *mismatches])
    test_count, failure_count = (len(suite.findall(f".//{tag}")) for tag in ("testcase", "failure"))
    for element in (root, suite):
        element.attrib.update(tests=str(test_count), failures=str(failure_count), errors="0")
    ElementTree.indent(root)
    print(ElementTree.tostring(root, encoding="us-ascii").decode())
    return failure_count


# Each prints the results with the number of cases that were not run, and returns the failure count.
_WRITERS = {"text": _write_text, "json": _write_json, "junit": _write_junit}


def run_suite(args: argparse.Namespace) -> bool:
    """Run the cases that `args` selects, print the report, and return True if all of them pass.

    Raises ValueError for an invalid selection or case, and OSError if a file is unusable or the
    command cannot be started.
    """
    invoke = partial(_run_command, args.command, args.timeout)
    try:
        all_cases = load_cases(args.cases)
        cases = _select_cases(all_cases, args.only, args.skip)
        results = _run_cases(cases, invoke, args.codes, args.keep)
        return not _WRITERS[args.format](results, len(all_cases) - len(cases))
    except (KeyError, TypeError) as error:
        raise ValueError(f"a case does not follow the schema: {error!r}") from None


def main(argv: list[str] | None = None) -> int:
    """Run the cases that `argv` selects. Return 0 if all pass, 1 if any fails, 2 on an error."""
    parser = argparse.ArgumentParser(
        description="Run the conformance cases against a command.",
        epilog="example: python vectors/run.py --only 'canonical/*' -- pith-verify",
        allow_abbrev=False,
    )
    add_arguments(parser)
    try:
        return 0 if run_suite(parser.parse_args(argv)) else 1
    except (OSError, ValueError) as error:
        print(f"run.py: error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
