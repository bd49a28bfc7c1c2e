"""An independent verifier for Pith's signed records of arXiv papers.

The names in `__init__.pyi` and `verifier.testing` are public; all else is private. That stub is
parsed, and each name imported, on first use, so that the command starts quickly.
"""

from functools import cache
from typing import Any

from verifier.common.version import __version__ as __version__


@cache
def _load_exports() -> Any:
    import lazy_loader

    return lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    get_export, _, names = _load_exports()
    return names if name == "__all__" else get_export(name)


def __dir__() -> Any:
    return __getattr__("__all__")
