"""`jax.jit`, with traces and machine code kept on disk.

JAX's own cache saves compiling, but still traces the Python at each start, which takes longer than
all else before a first verdict. A kept trace is used only by the very source files that made it.
"""

import hashlib
import json
import os
import pkgutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache

_PACKAGE = Path(__file__).parent
_CACHE = platformdirs.user_cache_path("streamids")
_TRACED_SOURCES = ("features/**/*.py", "detectors/**/*.py", "formats/records.py", "compiling.py")


def _source_digest() -> bytes:
    files = sorted(file for pattern in _TRACED_SOURCES for file in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).digest()


_SOURCE_AT_IMPORT = _source_digest()


def compiled(
    function: Callable[..., Any], *closed_over: object, donate_first: bool = False, large: bool = False
) -> Any:
    """`closed_over` must show, in its repr, everything but the arguments that shapes the trace.

    A `large` function gets XLA's older code generator. The newer one holds about a megabyte for each
    kernel until all are compiled, but its code can be twice as fast.
    """

    def traced(*arguments: Any) -> Any:
        _keep_machine_code()
        folder = os.environ.get("STREAMIDS_TRACE_CACHE", _CACHE / "traces")
        # After an upgrade under a running process, the files no longer say what code this is.
        if not folder or _source_digest() != _SOURCE_AT_IMPORT:
            return function(*arguments)
        leaves, structure = jax.tree.flatten(arguments)
        owner = type(getattr(function, "__self__", None))
        identity = owner, function.__qualname__, closed_over, structure, [*map(jax.typeof, leaves)]
        context = jax.__version__, jax.default_backend(), jax.config.jax_enable_x64  # type: ignore[attr-defined]
        file = (
            Path(folder) / hashlib.sha256(_SOURCE_AT_IMPORT + repr((identity, context)).encode()).hexdigest()
        )
        form, _, trace = (_read(file) or _write(file, _trace(function, structure, leaves))).partition(b"\n")
        return _filled(json.loads(form), iter(jax.export.deserialize(bytearray(trace)).call(*leaves)))

    # A stored trace ties its results to the device. Unless arguments are tied to it too, each mix of
    # earlier results and NumPy arrays would compile afresh.
    device = jax.sharding.SingleDeviceSharding(jax.devices()[0])
    donated = (0,) if donate_first else ()
    options = {"xla_cpu_use_fusion_emitters": not large}
    return jax.jit(traced, in_shardings=device, donate_argnums=donated, compiler_options=options)


def _keep_machine_code() -> None:
    """JAX has one cache for the whole process, so a program's own choice stands."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        compilation_cache.set_cache_dir(str(_CACHE / "compiled"))
        # Whatever the program has compiled already has made JAX decide that there is no cache.
        compilation_cache.reset_cache()


def _trace(function: Callable[..., Any], structure: Any, leaves: list[Any]) -> bytes:
    """A line for the form of the result, then the function from flat arguments to flat results."""
    forms = []

    def flat(*leaves: Any) -> list[Any]:
        result = function(*jax.tree.unflatten(structure, leaves))
        forms.append(_form(result))
        return jax.tree.leaves(result)

    shapes = [
        jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, weak_type=jax.typeof(leaf).weak_type) for leaf in leaves
    ]
    trace = jax.export.export(jax.jit(flat))(*shapes).serialize()
    return json.dumps(forms[0]).encode() + b"\n" + bytes(trace)


def _form(value: Any) -> Any:
    """Results are arrays, None, and tuples of these, named or not."""
    if not isinstance(value, tuple):
        return value is not None
    return [f"{type(value).__module__}:{type(value).__qualname__}", *map(_form, value)]


def _filled(form: Any, leaves: Any) -> Any:
    if isinstance(form, bool):
        return next(leaves) if form else None
    return tuple.__new__(pkgutil.resolve_name(form[0]), [_filled(part, leaves) for part in form[1:]])


def _read(file: Path) -> bytes | None:
    with suppress(OSError):
        stored = file.read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:
            return stored[32:]
    return None


def _write(file: Path, content: bytes) -> bytes:
    """A cache that cannot be written only costs time."""
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(hashlib.sha256(content).digest() + content)
        Path(draft.name).replace(file)
    return content
