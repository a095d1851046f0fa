"""Optional dependencies, imported when first needed."""

from importlib import import_module
from typing import Any


def install_command(extra: str) -> str:
    return f'pip install ".[{extra}]" (in the tinygrad_fr folder)'


def require(module: str, extra: str) -> Any:
    """Import ``module``, or say which extra provides it."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        if not isinstance(error, ModuleNotFoundError):
            raise ImportError(f"{package} is installed, but cannot be used: {error}") from error
        raise ImportError(
            f"This needs {package}, which is part of tinygrad_fr[{extra}]. Install it with: "
            f"{install_command(extra)}, or: pip install {package}"
        ) from error
