"""Loads a module, and starts it if it is a script. Exits 1 at a fault that no missing input or package explains.
Otherwise its last line lists what the script and the functions gave for a few inputs."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import hashlib
import importlib
import importlib.util
import inspect
import io
import json
import re
import runpy
import signal
import symtable
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

FAULTS = (NameError, TypeError, AttributeError, ImportError, SyntaxError, RecursionError)
ROOT = Path.cwd()
STANDARD_LIBRARY = str(Path(inspect.__file__).parent)
INPUTS = ((7, 2, 5), (0, 0, 0), ("Ab cd", "b", "c"), ([3, 1, 2, 3], 2, 1))
# Each argument is a number and also names a file, so that no script is judged by how it fails.
ARGUMENTS = {"7": "one two\nthree\n", "12": "a b  a\n\n4 5\nb\n"}


def load(path: Path) -> ModuleType:
    top = path.parent
    while (top / "__init__.py").exists():
        top = top.parent
    sys.path[:0] = [str(top), str(ROOT), str(ROOT / "src")]
    if top != path.parent:
        return importlib.import_module(".".join(path.relative_to(top).with_suffix("").parts))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(path.stem, module)
    spec.loader.exec_module(module)
    return module


def is_own(value: object) -> bool:
    file = value.__code__.co_filename if inspect.isfunction(value) else getattr(value, "__file__", None)
    return isinstance(file, str) and ROOT in Path(file).parents and "site-packages" not in file


def resolve_names(path: Path, module: ModuleType) -> None:
    """Finds global names that nothing binds."""
    scopes = [symtable.symtable(importlib.util.decode_source(path.read_bytes()), str(path), "exec")]
    for scope in scopes:
        scopes.extend(scope.get_children())
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    bound = {it.get_name() for it in symbols if it.is_assigned() or it.is_imported()} | {*vars(module), *vars(builtins)}
    for name in (symbol.get_name() for symbol in symbols):
        if name not in bound and not name.startswith("_"):
            raise NameError(f"name {name!r} is not defined")


def bind_calls(path: Path, module: ModuleType) -> None:
    """Finds calls to the project's own functions that would fail when they are reached."""
    nodes = list(ast.walk(ast.parse(path.read_bytes())))
    shadowed = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    shadowed |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    defined = [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
    names = {name: it for name, it in vars(module).items() if name not in shadowed and defined.count(name) < 2}
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        called = names.get(call.func.id) if isinstance(call.func, ast.Name) else None
        if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Name):
            owner = names.get(call.func.value.id)
            called = getattr(owner, call.func.attr) if inspect.ismodule(owner) and is_own(owner) else None
        keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg}
        is_plain = len(keywords) == len(call.keywords) and not any(isinstance(it, ast.Starred) for it in call.args)
        if inspect.isfunction(called) and is_own(called) and is_plain:
            try:
                inspect.signature(called, follow_wrapped=False).bind(*call.args, **keywords)
            except TypeError as error:
                raise TypeError(f"the call to {called.__name__}: {error}") from None


def examine(path: Path, functions: list[Callable[..., object]]) -> None:
    module = load(path)
    resolve_names(path, module)
    bind_calls(path, module)
    own = (it for _, it in inspect.getmembers(module, inspect.isfunction) if it.__module__ == module.__name__)
    functions.extend(own)


def observe(work: Callable[[], object]) -> str | None:
    """What it returns and prints, unless it does neither."""
    printed = io.StringIO()
    # A busy machine must not look like an endless loop.
    signal.setitimer(signal.ITIMER_PROF, 0.2)
    signal.setitimer(signal.ITIMER_REAL, 1)
    try:
        with contextlib.redirect_stdout(printed):
            result = work()
    except BaseException:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)
    shown = f"{result:.9g}" if isinstance(result, float) else repr(result)
    seen = f"{'' if result is None else shown}{printed.getvalue()}"
    return seen if seen and " at 0x" not in seen else None


def digests(results: list[str | None]) -> list[str | None]:
    return [hashlib.sha256(ascii(seen).encode()).hexdigest()[:6] if seen else None for seen in results]


def probe(function: Callable[..., object]) -> dict[str, object]:
    parameters = inspect.signature(function).parameters.values()
    required = sum(it.default is it.empty for it in parameters)
    results = [observe(partial(function, *copy.deepcopy(values[:required]))) for values in INPUTS if required]
    return {"required": required, "optional": len(parameters) - required, "results": digests(results)}


def start(path: Path, arguments: list[str]) -> None:
    sys.argv = [str(path), *arguments]
    runpy.run_path(str(path), run_name="__main__")


def probe_script(path: Path) -> dict[str, object]:
    """How a script words its output is free, so where it gives numbers, only they count."""
    printed = {argument: observe(partial(start, path, [argument])) for argument in ARGUMENTS}
    found = (
        [it for it in re.findall(r"-?\d+(?:\.\d+)?", seen or "") if it != given] for given, seen in printed.items()
    )
    numbers: list[str | None] = [" ".join(f"{float(it):.4g}" for it in each) for each in found]
    return {"required": 0, "optional": 0, "results": digests(numbers if any(numbers) else list(printed.values()))}


def attempt(work: Callable[[], object]) -> None:
    try:
        work()
    except BaseException as error:
        frames = traceback.extract_tb(error.__traceback__)
        is_foreign = isinstance(error, ModuleNotFoundError) or "'NoneType'" in str(error)
        is_misuse_of_library = type(error) is ValueError and frames[-1].filename.startswith(STANDARD_LIBRARY)
        if (
            (isinstance(error, FAULTS) or is_misuse_of_library)
            and not is_foreign
            and "site-packages" not in frames[-1].filename
        ):
            print(f"\n{type(error).__name__}: {error}".replace(f"{ROOT}/", ""), file=sys.__stdout__)
            sys.exit(1)


def main(path: Path) -> None:
    functions: list[Callable[..., object]] = []
    sys.argv = [str(path)]
    attempt(lambda: examine(path, functions))
    is_script = not (path.parent / "__init__.py").exists()
    if is_script and b"__main__" in path.read_bytes():
        attempt(lambda: start(path, []))
    for alarm in (signal.SIGALRM, signal.SIGPROF):
        signal.signal(alarm, signal.default_int_handler)
    for name, text in ARGUMENTS.items():
        if not Path(name).exists():
            Path(name).write_text(text)
    seen = {function.__name__: probe(function) for function in functions[:8]}
    if is_script:
        seen[""] = probe_script(path)
    print(f"\n{json.dumps(seen)}", file=sys.__stdout__)


main(ROOT / sys.argv[1])
