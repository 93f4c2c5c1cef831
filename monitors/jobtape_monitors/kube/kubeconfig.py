"""Finds and merges kubeconfig files by kubectl's rules.

The library's own merger lets the last file choose the context, fails on an empty file, and puts
whole user entries, tokens included, into its error messages.
"""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import yaml

from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.library import ConfigNode

_SECTIONS = ("clusters", "contexts", "users")
_LARGEST = 16 * 2**20


def kubeconfig_files(named: Path | None) -> list[Path]:
    """Return the named file, or else those of $KUBECONFIG or the home folder that exist."""
    if named is not None:
        return [named.expanduser()]
    listed = os.environ.get("KUBECONFIG") or os.path.join("~", ".kube", "config")
    paths = [os.path.expanduser(path) for path in listed.split(os.pathsep) if path]
    return [Path(path) for path in paths if os.path.exists(path)]


def merge_kubeconfigs(files: list[Path]) -> dict[str, Any]:
    """Return one configuration, in which the first file to set a name or the context wins."""
    entries: dict[str, dict[str, ConfigNode]] = {section: {} for section in _SECTIONS}
    context = None
    for file in files:
        document = _read(file)
        context = context or document.get("current-context")
        for section, known in entries.items():
            for entry in _entries(document, section, file):
                name = entry["name"]
                known.setdefault(name, ConfigNode(f"{section}/{name}", entry, str(file)))
    return {"current-context": context} | {name: list(entries[name].values()) for name in entries}


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as stream:
            text = stream.read(_LARGEST + 1)
        if len(text) > _LARGEST:
            raise _invalid(file, f"it is larger than {_LARGEST >> 20} MiB")
        document: object = next(filter(None, yaml.safe_load_all(text)), {})
    except OSError as error:
        raise _invalid(file, error.strerror or str(error)) from None
    except yaml.MarkedYAMLError as error:  # its own text would quote the line, maybe a token
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise _invalid(file, f"line {line} is not valid YAML") from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise _invalid(file, "it is not YAML in UTF-8 or UTF-16") from None
    if not isinstance(document, dict):
        raise _invalid(file, "it is not a mapping with clusters, contexts and users")
    return document


def _entries(document: dict[str, Any], section: str, file: Path) -> list[dict[str, Any]]:
    entries = document.get(section) or []
    if not isinstance(entries, list) or not all(
        isinstance(entry, dict) and isinstance(entry.get("name"), str) for entry in entries
    ):
        raise _invalid(file, f"`{section}` is not a list of entries that each have a name")
    for name, count in Counter(entry["name"] for entry in entries).items():
        if count > 1:
            raise _invalid(file, f"`{section}` has {count} entries with the name {name!r}")
    return entries


def _invalid(file: Path, cause: str) -> UsageError:
    return UsageError(
        f"Cannot read the kubeconfig {file}: {cause}. Fix the file, or choose another with "
        "--kubeconfig."
    )
