"""What can go wrong with a store or with an object in it."""

import re
import ssl

from jobtape_archive.errors import JobtapeError
from jobtape_archive.store.backends.base import Backend, Fault, MissingSettingError
from jobtape_archive.store.url import without_secrets

# OpenSSL's codes for a certificate that is not yet valid, has expired, or has another name.
_DATE_OR_NAME_CODES = (9, 10, 62, 64)


class StoreError(JobtapeError):
    """The store could not do what was asked."""


class MissingObjectError(StoreError):
    """No object has this key."""

    def __init__(self, key: str) -> None:
        super().__init__(f"{key} is not in the store.")


class UnreachableError(StoreError):
    """The store gave no answer, or was busy. Another try may work."""


class DeniedError(StoreError):
    """The credentials are valid, but lack a permission."""


class TooLargeError(StoreError):
    """A file needs more parts than the store allows."""

    def __init__(self, size: int, limit: int) -> None:
        super().__init__(
            f"A file of {size / 2**30:,.0f} GiB is larger than the {limit / 2**30:,.0f} GiB that "
            "jobtape can upload to this store within its memory limit. Split the file, or "
            "--exclude it."
        )


class DamagedObjectError(JobtapeError):
    """An object cannot be decoded, or one that it names is gone."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(f"{key} is damaged ({cause}). Restore it from a backup if you have one.")


class NewerFormatError(JobtapeError):
    """A later release wrote this object."""

    def __init__(self, key: str, version: int) -> None:
        super().__init__(
            f"{key} is in archive format {version}, which this jobtape cannot read. "
            "Upgrade jobtape."
        )


def translate(url: str, backend: Backend, verb: str, key: str, error: Exception) -> StoreError:
    """Turn a library's error into a StoreError.

    Most messages leave out the key, so that a repeated fault reads the same and is logged once.
    """
    fault = backend.fault(error)
    if fault is Fault.NO_OBJECT and verb != "write":
        return MissingObjectError(key)
    namespace = key.partition("/")[0]
    url = url.replace("{namespace}", namespace).rstrip("/")
    if rejection := _rejected_certificate(error):
        return _untrusted(url, rejection)
    cause = _cause(error, backend.reason(error))
    if isinstance(error, TimeoutError) and not str(error):
        cause = f"no answer for {backend.limits.idle_timeout} s"
    if fault is Fault.UNREACHABLE:
        return UnreachableError(
            f"Cannot reach the store {url} ({cause}). Check its address, that it is up, "
            "and that the network lets jobtape through."
        )
    if fault is Fault.BUSY:
        return UnreachableError(
            f"The store {url} is busy, and is throttling requests. jobtape will retry. If this "
            "continues, raise --sync-interval or the store's request quota."
        )
    messages = {
        Fault.NO_BUCKET: f"The bucket of the store {url} does not exist. "
        "Create it, or correct --store.",
        Fault.NO_CREDENTIALS: f"The store {url} got no valid credentials ({cause}). "
        + backend.credentials_hint,
        Fault.DENIED: f"The store denied permission to {verb} in {url}/{namespace} ({cause}). "
        + backend.rights_hint,
        Fault.FULL: f"The store {url} is full ({cause}). "
        "Make it larger, or free space with `jobtape prune` or --keep-checkpoints.",
        Fault.NO_RENAME: (
            f"The store {url} cannot rename a file into place ({cause}), so jobtape cannot write "
            "there safely. If the store is a mounted bucket, as with Mountpoint for S3, set "
            "--store to the bucket's own URL, such as s3://BUCKET/PREFIX."
        ),
    }
    other = f"The store {url} could not {verb} {key} ({cause}). Run `jobtape check` to test it."
    return (DeniedError if fault is Fault.DENIED else StoreError)(messages.get(fault, other))


def cannot_open(url: str, error: Exception) -> StoreError:
    if isinstance(error, MissingSettingError):
        return StoreError(f"The store {url} {error}")
    return StoreError(
        f"Cannot open the store {url} ({_cause(error)}). "
        "Check its settings and credentials; docs/stores.md lists them."
    )


def _rejected_certificate(error: BaseException | None) -> ssl.SSLCertVerificationError | None:
    """Return the failed certificate check that caused an error, if there is one."""
    seen = set()
    while error and id(error) not in seen:
        # aiohttp's own error is of this class too, but lacks the code.
        if isinstance(error, ssl.SSLCertVerificationError) and hasattr(error, "verify_code"):
            return error
        seen.add(id(error))
        # botocore keeps the cause in `kwargs`. Its context is lost if our caller is in an `except`.
        error = error.__cause__ or getattr(error, "kwargs", {}).get("error") or error.__context__
    return None


def _untrusted(url: str, rejection: ssl.SSLCertVerificationError) -> StoreError:
    remedy = (
        "If a private CA signed it, pass --store-ca CONFIGMAP to `inject` or `submit`, or set "
        "storeCa in the chart. Outside a pod, set SSL_CERT_FILE, AWS_CA_BUNDLE and "
        "REQUESTS_CA_BUNDLE to the CA's file."
    )
    if rejection.verify_code in _DATE_OR_NAME_CODES:
        remedy = "Check the store's address and this machine's clock, or renew the certificate."
    cause = rejection.verify_message.rstrip(".")
    return StoreError(f"The certificate of the store {url} is not trusted ({cause}). {remedy}")


def _cause(error: Exception, reason: str | None = None) -> str:
    text = reason or getattr(error, "strerror", None) or str(error) or type(error).__name__
    text = re.sub(r"(https?://[^/\s\"']+)[^\s\"']*", r"\1", without_secrets(text))
    return text.strip().partition("\n")[0].rstrip(".")[:300]
