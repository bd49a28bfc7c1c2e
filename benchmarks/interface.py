"""Calls one API function on each file and prints the number of true results.

Usage: interface.py FUNCTION KEY DIRECTORY LATER_DIRECTORY   (only `compare` reads the second)
"""

import sys
from functools import partial
from pathlib import Path

import verifier


def read_files(directory):
    """Return an iterator of the content of each file in `directory`, by name."""
    return map(Path.read_bytes, sorted(Path(directory).iterdir()))


function_name, key, directory, later_directory = sys.argv[1:]
function = partial(getattr(verifier, function_name), keys=key)
if function_name == "audit_many":
    results = function(directory)
elif function_name == "compare":
    results = map(function, read_files(directory), read_files(later_directory), strict=True)
else:
    results = map(function, read_files(directory))
print(sum(map(bool, results)))
