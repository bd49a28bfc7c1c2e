"""The `canonicalize` command."""

import hashlib

import pytest

from tests.helpers.processes import run_command


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", '{"a/b":{"":1e-07,"~1":[1.0]},"é":0}'),
        ("--form pith-ascii", '{"a/b":{"":1e-07,"~1":[1.0]},"\\u00e9":0}'),
        ("--form jcs", '{"a/b":{"":1e-7,"~1":[1]},"é":0}'),
        ("--pointer /a~1b/~01/0", "1.0"),
        ("--pointer /a~1b/", "1e-07"),
        ("--pointer /é --sha256", hashlib.sha256(b"0").hexdigest() + "\n"),
    ],
)
def test_canonicalize_applies_form_pointer_and_hash_options(cli, options, expected):
    content = '{"é": -0,\r\n "a/b": {"~1": [1.0], "": 1e-7}}\r\n'.encode("utf-16")
    assert cli("canonicalize", "-", *options.split(), stdin=content) == (0, expected, "")


def test_canonicalize_ignores_terminal_encoding():
    result = run_command("canonicalize", "-", stdin=b'["\\u00e9"]', PYTHONIOENCODING="ascii")
    assert result.stdout == '["é"]'.encode()


def test_canonicalize_reports_line_of_syntax_error(cli):
    status, out, err = cli("canonicalize", "-", stdin=b'{\n"a": 1,\n"b" 2}')
    assert (status, out) == (1, "")
    assert "line 3" in err
    assert "input.not-json" in err
