"""Loads the SDK's modules as they are named, instead of all 3,800 at `import anthropic`.

Most describe APIs and clouds that ReviewHub never calls, and are pulled in by `__init__` files
that re-export them. Only those files are put off: every other module is loaded unchanged.
"""

import ast
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_RE_EXPORTING = ("anthropic.types.", "anthropic.resources.")


class LazySdk(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "anthropic" and not f"{name}.".startswith(_RE_EXPORTING):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and spec.submodule_search_locations:
            spec.loader = _OnDemand(name, spec.origin)
        return spec


class _OnDemand(SourceFileLoader):
    def exec_module(self, package: ModuleType) -> None:
        origins = {
            alias.asname or alias.name: (f".{statement.module}", alias.name)
            for statement in ast.parse(self.get_data(self.path)).body
            if isinstance(statement, ast.ImportFrom) and statement.level == 1 and statement.module
            for alias in statement.names
            if alias.name != "*"
        }

        def load_all() -> ModuleType:
            # In a copy, so that other threads find every name in the meantime.
            whole = ModuleType(self.name)
            vars(whole).update(vars(package))
            SourceFileLoader.exec_module(self, whole)
            vars(package).update(vars(whole))
            for hook in ("__getattr__", "__dir__"):
                vars(package).pop(hook, None)
            return package

        def load(name: str) -> object:
            if name in origins:
                module, original = origins[name]
                return getattr(import_module(module, self.name), original)
            if name.startswith("__") and name != "__all__":
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            if PathFinder.find_spec(f"{self.name}.{name}", package.__path__):
                return import_module(f".{name}", self.name)
            return getattr(load_all(), name)

        vars(package).update(__getattr__=load, __dir__=lambda: dir(load_all()))
