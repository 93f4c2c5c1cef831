"""Imports the configuration loaders of kubernetes_asyncio, without the rest of it.

There is no public way. As of 37.3, its `__init__` and both loaders import every generated model
and API class, which takes 67 MiB and over a second. The loaders only name two of those classes,
for uses that we do not make. So they are imported under an unexecuted top package and an empty
`client`, which then leave `sys.modules` again: a program that imports the package gets the real
one. This relies on the library's layout, so pyproject.toml bounds its version.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec
from types import ModuleType

__all__ = ["ConfigException", "ConfigNode", "KubeConfigLoader", "incluster_config"]

_PACKAGE = "kubernetes_asyncio"


@contextmanager
def _without_generated_code() -> Iterator[None]:
    if _PACKAGE in sys.modules or (spec := find_spec(_PACKAGE)) is None:
        yield
        return
    client = ModuleType(f"{_PACKAGE}.client")
    vars(client).update(ApiClient=object, Configuration=object)
    sys.modules.update({_PACKAGE: module_from_spec(spec), client.__name__: client})
    try:
        yield
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]:
            del sys.modules[name]


with _without_generated_code():
    from kubernetes_asyncio.config import ConfigException, incluster_config
    from kubernetes_asyncio.config.kube_config import ConfigNode, KubeConfigLoader
