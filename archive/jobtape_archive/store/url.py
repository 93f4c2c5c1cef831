"""Reads a store's URL: which back end, where in it, and how to show it without its secrets."""

import os
import re
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_archive.store.backends.base import Backend, StoreLimits
from jobtape_archive.store.spelling import check_spelling

NAMESPACE = "{namespace}"


class _Cloud(NamedTuple):
    extra: str  # also the name of its module in `backends`
    library: str
    backend: str


_S3 = _Cloud("s3", "s3fs", "S3Backend")
_GCS = _Cloud("gcs", "gcsfs", "GcsBackend")
_AZURE = _Cloud("azure", "adlfs", "AzureBackend")
_CLOUDS = {"s3": _S3, "s3a": _S3, "gs": _GCS, "gcs": _GCS}
_CLOUDS |= {"az": _AZURE, "abfs": _AZURE, "abfss": _AZURE}
_AZURE_ACCOUNT = re.compile(r"([^/@:]+)@([a-z0-9]+)\.(?:dfs|blob)\.core\.windows\.net(/.*|)")


class Location(NamedTuple):
    """What a store's URL points to, and how to connect to it."""

    root: str  # in the back end's own terms; it may hold {namespace}
    connect: Callable[[StoreLimits], Backend]  # imports a library and may look for credentials
    local: bool = False


def without_secrets(text: str) -> str:
    """Return text with the passwords and the queries of its URLs left out."""
    text = re.sub(r"(?<=://)[^\s/:@]*:(?!\d+(?:/|\s|$))\S*@", "***@", text)
    text = re.sub(r"(?<=://)(?![a-z0-9-]+@\w+\.(?:dfs|blob)\.)[^\s/@]+@", "***@", text)
    return re.sub(r"(://[^\s?]*)\?[^\s\"']*", r"\1?***", text)


def locate(url: str) -> Location:
    """Parse a store's URL. Raises UsageError for one that cannot work."""
    if not url.strip():
        raise UsageError(
            "The store's URL is empty. Set --store to a folder or a URL such as s3://BUCKET."
        )
    check_spelling(url)
    if unknown := re.search(r"\{(?!namespace\})\w+\}", url):
        raise UsageError(
            f"The store's URL contains {unknown[0]}, but jobtape replaces only {NAMESPACE}."
        )
    scheme, is_url, rest = url.partition("://")
    scheme = scheme.lower()
    if not is_url or scheme in ("file", "local"):
        return _folder(rest if is_url else url)
    if scheme == "pvc":
        raise UsageError(
            f"{without_secrets(url)} is a volume, which only a pod can reach. Run jobtape in a "
            "pod that mounts the claim, or copy the volume's files with `kubectl cp`. Then set "
            "--store to that folder."
        )
    if scheme in ("http", "https"):
        raise UsageError(
            f"{without_secrets(url)} is a web address, not a store. For MinIO and the like, "
            "use --store s3://BUCKET and put the address in AWS_ENDPOINT_URL."
        )
    return _bucket(url, _CLOUDS[scheme], rest) if scheme in _CLOUDS else _generic(url, scheme)


def _folder(path: str) -> Location:
    from jobtape_archive.store.backends.folder import FolderBackend

    root = os.path.abspath(os.path.expanduser(path))
    if os.path.isfile(root):
        raise UsageError(f"The store {path} is a file. Give --store a folder.")
    return Location(root, FolderBackend, local=True)


def _bucket(url: str, cloud: _Cloud, rest: str) -> Location:
    arguments: list[str | None] = []
    if cloud is _AZURE:
        named = _AZURE_ACCOUNT.fullmatch(rest)
        rest = named[1] + named[3] if named else rest
        arguments = [named[2] if named else None]
    bucket = rest.partition("/")[0]
    if "?" in rest or "@" in bucket or (":" in bucket and "@" in rest):
        raise UsageError(
            f"The store {without_secrets(url)} holds credentials or a query. Give only the bucket "
            "and a prefix, and put credentials in the environment (see docs/stores.md)."
        )
    if not re.fullmatch(r"[\w.-]+", bucket.replace(NAMESPACE, "n")):
        raise UsageError(f"The store {url} names no bucket. Write it as SCHEME://BUCKET/PREFIX.")
    if not find_spec(cloud.library):
        raise UsageError(
            f"The store {url} needs {cloud.library}. Install jobtape with its extra: "
            f"pip install 'jobtape[{cloud.extra}]'."
        )

    def connect(limits: StoreLimits) -> Backend:
        module = import_module(f"jobtape_archive.store.backends.{cloud.extra}")
        backend: Backend = getattr(module, cloud.backend)(limits, *arguments)
        return backend

    return Location("/".join(filter(None, rest.split("/"))), connect)


def _generic(url: str, scheme: str) -> Location:
    import fsspec

    from jobtape_archive.store.backends.generic import GenericBackend

    try:
        for protocol in scheme.split("::"):
            fsspec.get_filesystem_class(protocol)
    except (ImportError, ValueError) as error:
        raise UsageError(
            f"Cannot use the store {without_secrets(url)}: {error}. "
            "Use a folder, s3://, gs://, az:// or an fsspec file system that is installed."
        ) from error
    fixed = url.partition(NAMESPACE)[0].rpartition("/")[0] + "/" if NAMESPACE in url else url
    return Location(url[len(fixed) :].rstrip("/"), partial(GenericBackend, fixed))
