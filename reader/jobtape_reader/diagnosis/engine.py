"""The version of the engine, by which a stored diagnosis is known to be up to date."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

from jobtape_archive.model import causes
from jobtape_reader.diagnosis.signatures.signature import SignatureSet


def engine_version(signatures: SignatureSet) -> str:
    """Return the release, a hash of the engine's own files, and one of a team's rules if any."""
    rules = signatures.rules and _short_hash(repr(signatures.rules).encode())
    return f"{_without_rules()}.{rules}" if rules else _without_rules()


@cache
def _without_rules() -> str:
    # A number that people raise by hand would be forgotten when a signature is added.
    paths = (
        path for x in (__file__, causes.__file__) for path in sorted(Path(x).parent.rglob("*"))
    )
    files = (path for path in paths if path.suffix in (".py", ".yaml"))
    return f"{version('jobtape')}+{_short_hash(b''.join(map(Path.read_bytes, files)))}"


def _short_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
