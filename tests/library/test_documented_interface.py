"""The tables of docs/python.md match the exported functions and types."""

import inspect
import re
from annotationlib import Format

import pytest

import verifier
from tests.helpers.support import ROOT

PAGE = (ROOT / "docs/python.md").read_text()
FUNCTION_ROWS = re.findall(r"^\| `(\w+)\((.*?)\)` \|", PAGE.partition("## Result")[0], re.M)
TYPE_ROWS = re.findall(r"^\| `([A-Z]\w+)` \| (.*) \|$", PAGE, re.M)
# Names in a row that are values, or that belong to another type.
NON_ATTRIBUTES = {"stopped_by", "int", "observations"}


@pytest.mark.parametrize("name", verifier.__all__)
def test_exported_name_is_documented(name):
    assert re.search(rf"`{name}[`(]", PAGE)


@pytest.mark.parametrize(("name", "parameters"), FUNCTION_ROWS)
def test_function_row_lists_every_keyword_parameter(name, parameters):
    signature = inspect.signature(getattr(verifier, name), annotation_format=Format.STRING)
    expected = {key for key, item in signature.parameters.items() if item.kind == item.KEYWORD_ONLY}
    assert set(re.findall(r"\w+", parameters.partition("*")[2])) - {"bundles", "pages"} == expected


@pytest.mark.parametrize(("name", "description"), TYPE_ROWS)
def test_type_row_lists_only_existing_attributes(name, description):
    result_type = getattr(verifier, name)
    attributes = {*dir(result_type), *inspect.get_annotations(result_type, format=Format.STRING)}
    documented = set(re.findall(r"`([a-z_0-9]+)(?:\(\))?`", description)) - NON_ATTRIBUTES
    assert documented
    assert documented <= attributes
