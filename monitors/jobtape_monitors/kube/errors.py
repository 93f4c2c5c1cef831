"""What can go wrong with a request to the API server."""

from contextlib import suppress

import orjson

from jobtape_archive.errors import JobtapeError

CHECK_KUBECTL = "Check that `kubectl get pods` works with the same kubeconfig and context."

_LONGEST_RETRY_AFTER = 60


class KubeError(JobtapeError):
    """A request failed. `status` is the HTTP status, or None if no reply came.

    `detail` is the API server's own message. `retry_after` is the seconds that it asked us to wait
    before the next try, or 0.
    """

    retry_after: float = 0

    def __init__(self, message: str, status: int | None = None, detail: str = "") -> None:
        super().__init__(message)
        self.status, self.detail = status, detail

    @property
    def is_transient(self) -> bool:
        """Whether the same request may well succeed later."""
        return self.status is None or self.status in (408, 429) or self.status >= 500


class UnauthorizedError(KubeError):
    """The API server answered 401, even to credentials that were loaded afresh."""

    def __init__(self) -> None:
        super().__init__(
            "The API server does not accept the credentials, even after jobtape reloaded them. "
            "Renew the token, or log in to the cluster again.",
            401,
        )


class ForbiddenError(KubeError):
    """The API server answered 403, naming the account, verb, resource and namespace."""

    def __init__(self, detail: str) -> None:
        super().__init__(
            f"An RBAC permission is missing: {detail}. Grant it with a Role and a RoleBinding.",
            403,
            detail,
        )


class NotFoundError(KubeError):
    """The API server answered 404."""

    def __init__(self, detail: str) -> None:
        super().__init__(f"The cluster has no such object: {detail}.", 404, detail)


def pause_asked_by(error: Exception | None) -> float:
    """Return an error's Retry-After in seconds, or 0 if it has none."""
    return error.retry_after if isinstance(error, KubeError) else 0


def error_for(status: int, body: bytes, retry_after: str = "") -> KubeError:
    """Return the error for a reply, whose body is a Status object, or any text from a proxy."""
    try:
        detail = str(orjson.loads(body)["message"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        detail = body[:500].decode(errors="replace")
    detail = " ".join(detail.split()).rstrip(".")
    if status == 401:
        return UnauthorizedError()
    if status == 403:
        return ForbiddenError(detail)
    if status == 404:
        return NotFoundError(detail)
    error = KubeError(f"The API server answered {status}: {detail}.", status, detail)
    if status == 429 or status >= 500:
        with suppress(ValueError):  # as for kubectl, a date counts as no header
            error.retry_after = min(max(int(retry_after), 0), _LONGEST_RETRY_AFTER)
    return error
