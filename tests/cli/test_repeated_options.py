"""Every option of every command either accumulates or is rejected when it is repeated."""

import pytest

from verifier.cli import COMMANDS, build_parser

OPTIONS = [
    pytest.param(command, action, id=f"{command} {action.option_strings[-1]}")
    for command in COMMANDS
    for action in build_parser(command)._actions
    if action.option_strings and action.nargs != 0
]


def get_valid_values(action):
    """Return two different values that `action` accepts."""
    if action.choices:
        return list(action.choices)[:2]
    return ["json=1", "json=2"] if action.metavar == "F=FILE" else ["1", "2"]


def parse_arguments(command, method, arguments):
    parser = build_parser(command)
    for action in parser._actions:
        action.required = False
    return getattr(parser, method)(arguments)


@pytest.mark.parametrize("method", ["parse_args", "parse_intermixed_args"])
@pytest.mark.parametrize(("command", "action"), OPTIONS)
def test_repeated_option_accumulates_or_is_rejected(command, action, method, capsys):
    first_value, second_value = get_valid_values(action)
    first = [action.option_strings[0], first_value]
    second = [f"{action.option_strings[-1]}={second_value}"]

    def parse_value(arguments):
        return getattr(parse_arguments(command, method, arguments), action.dest)

    first_result, second_result = parse_value(first), parse_value(second)
    assert first_result != second_result
    if isinstance(first_result, list):
        assert parse_value(first + second) == first_result + second_result
        return
    with pytest.raises(SystemExit, match="2"):
        parse_value(first + second)
    assert f"{action.option_strings[-1]}: takes one value" in capsys.readouterr().err


@pytest.mark.parametrize("separator", [[], ["--"]])
def test_repeat_is_rejected_when_the_first_value_is_the_default(cli, separator):
    status, out, err = cli("verify", "--format", "text", "--format", "json", *separator, "a.json")
    assert (status, out) == (2, "")
    assert "--format: takes one value" in err
