"""Optional dependencies, imported only when a feature needs them."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that says how to install the `extra` it comes with."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f'this needs {package} ({error}); install it with: pip install "boostcascade[{extra}]"'
        ) from error
