"""The globs of `--include` and `--exclude`, as in `.gitignore`: the last match decides."""

import os
import posixpath
import re
import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from verifier.common.errors import UsageError
from verifier.common.text import format_value

# Such as `/data/mirror/old` and `../mirror/old`; never a bare name, which an ancestor may have.
_FULL_PATH_PATTERN = r"!?(\.\./|/[^/*]+/.)"
_UNANCHORED_PATTERN = r"!?(\*\*/|[^/]*/?$)"
_POSIX_CLASS_PATTERN = r"\[.*\[:[a-z]+:\]"
# A comment line, which keeps the indexes of the other globs.
_DISABLED_GLOB = "#"


class GlobMatch(NamedTuple):
    """The last glob that matches a path. A later glob compares greater."""

    glob_index: int
    is_positive: bool
    """False if the glob starts with `!`."""


NO_MATCH = GlobMatch(-1, False)


class Globs:
    """The globs of one option."""

    def __init__(self, globs: Sequence[str], *, is_exclude: bool) -> None:
        """Compile `globs`, of `--exclude` if `is_exclude`. Raise `UsageError` if one is invalid."""
        globs = [globs] if isinstance(globs, str) else list(globs)

        def compile_subset(predicate: Callable[[str], object]) -> Callable[[str], GlobMatch]:
            return _compile_globs([glob if predicate(glob) else _DISABLED_GLOB for glob in globs])

        self._match_all = _compile_globs(globs)
        self._match_full_path = compile_subset(lambda glob: re.match(_FULL_PATH_PATTERN, glob))
        # Outside the working directory no anchor is known, and a guessed one must not omit a file.
        self._match_outside = compile_subset(
            lambda glob: re.match(_UNANCHORED_PATTERN, glob) or glob.startswith("!") == is_exclude
        )

    def match(self, argument: str, subpath: str) -> GlobMatch:
        """Return the match of `argument + subpath`, where the user gave `argument`.

        The path of a directory ends in a slash.
        """
        match = self._match_all(subpath) if subpath else NO_MATCH
        if not argument:
            return match
        full_path_match = self._match_full_path(argument + subpath)
        return max(match, full_path_match, self._match_from_cwd(argument, subpath))

    def _match_from_cwd(self, argument: str, subpath: str) -> GlobMatch:
        path, cwd = os.path.abspath(argument), os.path.join(os.getcwd(), "")
        if os.path.join(path, "") == cwd:
            return self._match_all(subpath)
        suffix = "/" * argument.endswith("/") + subpath
        if path.startswith(cwd):
            return self._match_all(path.removeprefix(cwd) + suffix)
        return self._match_outside(os.path.basename(path) + suffix)


def _compile_globs(globs: list[str]) -> Callable[[str], GlobMatch]:
    from pathspec import GitIgnoreSpec, PathSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    def compile_glob(glob: str) -> GitIgnoreSpecPattern:
        regex, is_positive = GitIgnoreSpecPattern.pattern_to_regex(_translate_glob(glob))
        if regex is None:
            return GitIgnoreSpecPattern(None, is_positive)
        regex = _make_double_stars_atomic(_exclude_slash_from_sets(_make_stars_atomic(regex)))
        return GitIgnoreSpecPattern(re.compile(regex), is_positive)

    try:
        # `re` warns about `[[a]` and `[a&&b]`, which are ordinary sets of characters in a glob.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            patterns = list(map(compile_glob, globs))
    except (ValueError, re.error) as error:
        raise UsageError(f"not a glob: {error}") from None
    # Only the backend `simple`, which is `re`, has atomic groups.
    file_spec = GitIgnoreSpec(patterns, backend="simple")
    # With GitIgnoreSpec, `!*/` would not override `*` for a directory.
    directory_spec = PathSpec(patterns, backend="simple")

    def match_path(path: str) -> GlobMatch:
        if "/../" in path:  # `excluded/../x` is not inside `excluded`.
            path = posixpath.normpath(path) + "/" * path.endswith("/")
        spec = directory_spec if path.endswith("/") else file_spec
        # In pathspec a line break ends a name, and stops `**`.
        result = spec.check_file(normalize("NFC", path).replace("\n", "\0"))
        return NO_MATCH if result.index is None else GlobMatch(result.index, bool(result.include))

    return match_path


def _translate_glob(glob: str) -> str:
    """pathspec supports neither `./` nor `[[:digit:]]`, and lets `old/**` match `old` itself."""
    if re.search(_POSIX_CLASS_PATTERN, glob):
        raise ValueError(f"{format_value(glob)} has a named class; use a range such as [0-9]")
    glob = re.sub(r"^(!?)\./", r"\1/", normalize("NFC", glob))
    return re.sub(r"/\*\*(/?)$", r"/**/*\1", glob) or _DISABLED_GLOB


def _make_stars_atomic(regex: str) -> str:
    """Return pathspec's `regex`, with each `*` but the last of a path component made atomic.

    The earliest match of the text between two stars is always sufficient. Trying every combination
    takes time that is exponential in the number of stars.
    """
    star = re.escape("[^/]*")
    return re.sub(rf"{star}((?:\[\^/\]|[^/])*?)(?={star})", r"(?>[^/]*?\1)", regex)


def _exclude_slash_from_sets(regex: str) -> str:
    """Return pathspec's `regex`, in which no set such as `[!a]` matches a slash, as in git."""
    escape_or_set = r"\\.|(\[\^?+.[^]]*\])"
    return re.sub(
        escape_or_set, lambda match: f"(?:(?!/){match[0]})" if match[1] else match[0], regex
    )


def _make_double_stars_atomic(regex: str) -> str:
    """Return pathspec's `regex`, with each `**` but the last made atomic, like the stars."""
    leading, inner = "(?:.+/)?", "(?:/.+)?"
    double_star = f"{re.escape(leading)}|{re.escape(inner)}"
    lazy_forms = {leading: "(?:.+?/)??", inner: "(?:/.+?)??"}
    return re.sub(
        f"({double_star})(.*?)(?={double_star})",
        lambda match: f"(?>{lazy_forms[match[1]]}{match[2]}(?=/))",
        regex,
    )
