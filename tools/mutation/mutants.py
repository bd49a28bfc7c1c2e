"""Generates mutants with mutmut's operators, and three more that remove a check silently.

`mutmut run` skips constants, properties and cached functions, and `Report.verdict` is a property,
so only its operators are used.
"""

import ast
import importlib
import inspect
import re
import sys
import tomllib
from difflib import SequenceMatcher
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import NamedTuple

import libcst as cst
from mutmut.mutation.file_mutation import Mutation, create_mutations
from mutmut.mutation.mutators import mutation_operators

_PROJECT_PACKAGES = ("verifier", "tests", "vectors")
# The rest of the history rules, the caches that can supply a verdict, and deletion tracking.
_FURTHER_PATTERNS = (
    "verifier/history/*.py",
    *(
        f"verifier/corpus/{name}.py"
        for name in ("baseline", "cache", "history_checks", "store_run")
    ),
    *(
        f"verifier/corpus/{name}.py"
        for name in ("baseline_reader", "git_index", "git_tree", "successors")
    ),
    "verifier/inputs/shell_globs.py",
    *(f"verifier/store/{name}.py" for name in ("cache", "faults", "locations", "related_inputs")),
)


def _drop_call(node):
    if isinstance(node.value, cst.Call):
        yield cst.Pass()


def _force_branch(node):
    return (node.with_changes(test=cst.Name(name)) for name in ("False", "True"))


def _drop_tuple_element(node):
    if all(isinstance(element.value, cst.SimpleString) for element in node.elements):
        for index in range(len(node.elements) if len(node.elements) > 1 else 0):
            yield node.with_changes(elements=node.elements[:index] + node.elements[index + 1 :])


mutation_operators += [
    (cst.Expr, "call.removal", _drop_call),
    (cst.If, "branch", _force_branch),
    (cst.Tuple, "element.removal", _drop_tuple_element),
]


class Mutant(NamedTuple):
    """One `mutation` of the `module` at `path`."""

    path: Path
    module: cst.Module
    mutation: Mutation
    function: str | None
    """The qualified name of the function that contains it; None outside functions."""
    lines: range
    """The lines of the mutated statement."""
    constant: ast.stmt | None
    """The module-level assignment that contains it, if any."""

    @property
    def name(self):
        """A description of the change without a line number, so that it is stable across edits."""
        nodes = self.mutation.original_node, self.mutation.mutated_node
        old, new = (re.findall(r"\w+|\s+|.", self._format_node(node)) for node in nodes)
        groups = next(SequenceMatcher(None, old, new, False).get_grouped_opcodes(12), [])
        change = "".join(
            "".join(old[a:b]) if tag == "equal" else f"«{''.join(old[a:b])}→{''.join(new[c:d])}»"
            for tag, a, b, c, d in groups
        )
        return f"{self.path} {self.function or '-'}: {change}"

    def _format_node(self, node):
        code = self.module.code_for_node(node.test if isinstance(node, cst.If) else node)
        return "if " * isinstance(node, cst.If) + " ".join(code.split())

    def _apply_mutation(self, node):
        return node.deep_replace(self.mutation.original_node, self.mutation.mutated_node)

    def swap_function(self):
        """Patch the function in place, so that tests already collected call the mutant."""
        module = import_module(self.path)
        definition = self._apply_mutation(self.mutation.contained_by_top_level_function)
        owner, _, name = self.function.rpartition(".")
        names = dict(vars(module))
        exec(self.module.code_for_node(definition), names)
        old, new = vars(getattr(module, owner) if owner else module)[name], names[name]
        # A property keeps its function in `fget`, and a cached one in `func`.
        old = inspect.unwrap(getattr(old, "fget", getattr(old, "func", old)))
        assert inspect.isfunction(old)
        for attribute in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(old, attribute, getattr(new, attribute))
        clear_caches(module)

    def swap_constant(self):
        """Rebind the constant, and those of its module that depend on it, in every importer.

        Returns the rebound names.
        """
        module = import_module(self.path)
        original_values, names = dict(vars(module)), set()
        statements = ast.parse(self._apply_mutation(self.module).code).body
        for statement in filter(_is_assignment, statements):
            if statement.lineno == self.constant.lineno or names & _list_names(statement, ast.Load):
                exec(ast.unparse(statement), vars(module))
                names |= _list_names(statement, ast.Store) & original_values.keys()
        for importer in map(sys.modules.get, _list_project_modules()):
            for name in names:
                if vars(importer).get(name, importer) is original_values[name]:
                    setattr(importer, name, getattr(module, name))
        clear_caches(module)
        return names

    def swap_module(self):
        """Unload the project's modules, so that the next import executes the mutant."""
        source = re.sub(r"(?m)^( *)#@", r"\1@", self._apply_mutation(self.module).code)
        get_code = SourceFileLoader.get_code

        def get_mutated_code(loader, name):
            is_mutant = Path(loader.path) == self.path.resolve()
            return compile(source, loader.path, "exec") if is_mutant else get_code(loader, name)

        SourceFileLoader.get_code = get_mutated_code
        for name in _list_project_modules():
            del sys.modules[name]


def _list_project_modules():
    return [name for name in sys.modules if name.split(".")[0] in _PROJECT_PACKAGES]


def _is_assignment(statement):
    return isinstance(statement, ast.Assign | ast.AnnAssign)


def _list_names(statement, context):
    """Return the names that `statement` uses in `context`, which is `ast.Load` or `ast.Store`."""
    nodes = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in nodes if isinstance(node.ctx, context)}


def _is_prose_or_type(mutation, statement):
    """Return True if `mutation`, in `statement`, changes only a message or a type alias."""
    node = mutation.original_node
    is_string = isinstance(node, cst.SimpleString | cst.FormattedString)
    return (
        (is_string and re.search("[a-z]{2} [a-z]", cst.Module([]).code_for_node(node)))
        or (_is_assignment(statement) and _list_names(statement, ast.Store) == {"message"})
        or isinstance(statement, ast.TypeAlias)
    )


def import_module(path):
    """Return the module at the relative `path`."""
    return importlib.import_module(".".join(path.with_suffix("").parts).removesuffix(".__init__"))


def clear_caches(module):
    """Clear the cache of each memoized function in `module`."""
    for value in vars(module).values():
        if hasattr(value, "cache_clear"):
            value.cache_clear()


def list_verdict_modules():
    """Return the paths of the modules that require full coverage, and of `_FURTHER_PATTERNS`."""
    config = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    patterns = *config["tool"]["coverage"]["report"]["include"], *_FURTHER_PATTERNS
    return sorted({path for pattern in patterns for path in Path().glob(pattern)})


@cache
def _calls_super(function):
    return "super()" in cst.Module([function]).code


def generate_mutants(path):
    """Yield each `Mutant` of the module at `path`."""
    # mutmut skips decorated definitions.
    source = re.sub(r"(?m)^( *)@", r"\1#@", path.read_text(encoding="utf-8"))
    statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    module, mutations, *_ = create_mutations(str(path), source)
    for mutation in mutations:
        span = mutation.source_span
        enclosing = [
            s for s in statements if s.lineno <= span.start_line <= span.end_line <= s.end_lineno
        ]
        if _is_prose_or_type(mutation, enclosing[-1]):
            continue
        names = [s.name for s in enclosing if isinstance(s, ast.ClassDef | ast.FunctionDef)]
        container = mutation.contained_by_top_level_function
        # A method that calls `super()` works only inside its class, so it cannot be swapped.
        in_function = isinstance(container, cst.FunctionDef) and not _calls_super(container)
        depth = 2 if isinstance(enclosing[0], ast.ClassDef) else 1
        function = ".".join(names[:depth]) if in_function else None
        lines = range(enclosing[-1].lineno, enclosing[-1].end_lineno + 1)
        constant = enclosing[0] if _is_assignment(enclosing[0]) else None
        yield Mutant(path, module, mutation, function, lines, constant)
