"""Keeps compiled steps, in the process and in the user's cache folder.

A cache file is the object code that came of Numba's compilation, behind its own checksum. Loading
it takes llvmlite alone, which starts far sooner than Numba.
"""

import ctypes
import hashlib
import json
import os
import sys
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ...atomic import replacing
from ...extras import require

_loaded: dict[str, tuple[int, Any]] = {}  # Each entry point, with the engine that owns its code.
_lock = threading.RLock()


def load(source: str, routines: dict[str, str]) -> int:
    """The address of the function ``run`` of ``source``, which may call ``routines`` by name."""
    if source not in _loaded:
        # In another thread, so that this one can still hear Ctrl-C while LLVM is at work.
        pool = ThreadPoolExecutor(1)
        try:
            pool.submit(_load, source, routines).result()
        finally:
            pool.shutdown(wait=False)
    return _loaded[source][0]


def cache_folder() -> Path:
    if chosen := os.environ.get("TINYGRAD_FR_CACHE"):
        return Path(chosen)
    usual = {"win32": "~/AppData/Local", "darwin": "~/Library/Caches"}.get(sys.platform, "~/.cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(usual)) / "tinygrad_fr"


def _load(source: str, routines: dict[str, str]) -> None:
    with _lock:
        if source in _loaded:
            return
        llvm = _llvm()
        if "gemm_" in source:
            _register_blas()
        for name, routine in routines.items():
            _load(routine, {})
            llvm.add_symbol(f"tinygrad_fr_{name}", _loaded[routine][0])
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
        key = hashlib.sha256((_toolchain() + source).encode()).digest()
        path = cache_folder() / f"{key.hex()}.kernel"
        entry, code = _read(path, key) or _compile(source, routines, path, key)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        _loaded[source] = engine.get_function_address(entry), engine


def _read(path: Path, key: bytes) -> tuple[str, bytes] | None:
    try:
        content = path.read_bytes()
    except OSError:
        return None
    if content[:32] != hashlib.sha256(key + content[32:]).digest():
        return None
    header, _, code = content[32:].partition(b"\n")
    entry, symbols = json.loads(header)
    # A few of Numba's functions call into Numba itself, and LLVM aborts on a missing symbol.
    return (entry, code) if all(map(_llvm().address_of_symbol, symbols)) else None


def _compile(source: str, routines: Iterable[str], path: Path, key: bytes) -> tuple[str, bytes]:
    require("numba", "fast")
    from .jit import compile_to_llvm

    text, entry = compile_to_llvm(source, routines)
    module = _llvm().parse_assembly(text)
    used = [x for x in (*module.functions, *module.global_variables) if x.is_declaration]
    symbols = [x.name for x in used if not x.name.startswith("llvm.")]
    code = _machine().emit_object(module)
    content = json.dumps([entry, symbols]).encode() + b"\n" + code
    with suppress(OSError):  # A cache that cannot be written only costs time.
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(hashlib.sha256(key + content).digest() + content)
    return entry, code


@cache
def _llvm() -> Any:
    llvm = require("llvmlite.binding", "fast")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


def _processor() -> dict[str, str]:
    llvm = _llvm()
    return {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}


def _machine() -> Any:
    target = _llvm().Target.from_triple(_llvm().get_process_triple())
    return target.create_target_machine(**_processor(), opt=3, jit=True)


@cache
def _toolchain() -> str:
    """All that the machine code depends on, besides its source."""
    helpers = [
        Path(__file__).with_name(name).read_text("utf-8") for name in ("jit.py", "elementary.py")
    ]
    return repr([_llvm().llvm_version_info, _llvm().get_process_triple(), _processor(), helpers])


@cache
def _register_blas() -> None:
    capsules = require("scipy.linalg.cython_blas", "fast").__pyx_capi__
    api = ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    for dtype, capsule in (("float32", capsules["sgemm"]), ("float64", capsules["dgemm"])):
        _llvm().add_symbol(f"tinygrad_fr_gemm_{dtype}", pointer_of(capsule, name_of(capsule)))
