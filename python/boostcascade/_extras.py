"""Optional dependencies, imported only when a feature needs them."""

import importlib
from types import ModuleType

# As in pyproject.toml. The advice names these, not the extra: boostcascade is not on PyPI, so asking an
# installer for it by name could fetch someone else's package.
REQUIREMENTS = {
    "heic": ["pillow-heif>=1.0"],
    "plots": ["matplotlib>=3.8"],
    "recognition": ["scikit-learn>=1.6", "scipy>=1.11"],
    "supervision": ["supervision>=0.25"],
    "video": ["av>=19"],
}


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or raise an ImportError that says how to install the `extra` it comes with."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        packages = " ".join(f'"{requirement}"' for requirement in REQUIREMENTS[extra])
        raise ImportError(
            f"this needs the {extra} extra ({error}); install it with: pip install {packages}"
        ) from error
