"""Where the API server is, and credentials for it that stay fresh."""

import asyncio
import os
import ssl
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.errors import CHECK_KUBECTL, KubeError
from jobtape_monitors.kube.kubeconfig import kubeconfig_files, merge_kubeconfigs
from jobtape_monitors.kube.library import ConfigException, incluster_config
from jobtape_monitors.kube.settings import Headers, Settings, tls_context

_REFRESH_SECONDS = 60

_Loader = Callable[[Settings], Awaitable[None]]


class Access:
    """Loads the server's address and the credentials, and loads them again as they expire."""

    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        self._kubeconfig, self._context = kubeconfig, context
        self._loader: _Loader | None = None
        self._reloading: asyncio.Task[UsageError | None] | None = None
        self._loaded_at = self._loaded_timestamp = 0.0
        self._certificates: object = None
        self.settings = Settings()
        self.tls: ssl.SSLContext | bool = True

    @property
    def headers(self) -> Headers:
        """The headers that authenticate a request."""
        value = self.settings.authorization
        return ([("Authorization", value)] if value else []) + self.settings.impersonation

    async def load(self) -> None:
        """Read the credentials. Raises UsageError if the configuration cannot be used."""
        settings = Settings()
        try:
            self._loader = self._loader or self._new_loader()
            await self._loader(settings)
            self._adopt(settings)
        except UsageError:
            raise
        except Exception as error:  # the loaders fail in every way on a file of the wrong shape
            raise UsageError(
                f"Cannot use the cluster's configuration: {_cause_of(error)}. {CHECK_KUBECTL}"
            ) from None
        finally:
            self._loaded_at, self._loaded_timestamp = clock.monotonic(), clock.timestamp()

    async def keep_fresh(self) -> None:
        """Reread the token file about once a minute, and rerun a plugin whose credentials expired.

        If that fails, the old credentials stay in use.
        """
        expiry = self.settings.expires_at
        has_just_expired = expiry and self._loaded_timestamp < expiry <= clock.timestamp()
        if has_just_expired or clock.monotonic() - self._loaded_at > _REFRESH_SECONDS:
            await self._reload(afresh=False)

    async def renew(self, refused: Settings) -> None:
        """Load the credentials afresh after a 401, unless another request has just done so."""
        if self.settings is refused and (error := await self._reload(afresh=True)):
            raise KubeError(f"The credentials were refused. {error}", 401)

    async def aclose(self) -> None:
        """End a plugin that still runs."""
        if self._reloading and self._reloading.cancel():
            await asyncio.wait([self._reloading])

    async def _reload(self, *, afresh: bool) -> UsageError | None:
        """Reload the credentials once for all concurrent callers.

        The reload is shielded, so that one request's timeout does not cancel an interactive login.
        """
        if self._reloading is None or self._reloading.done():
            if afresh:
                self._loader = None
            self._reloading = asyncio.create_task(self._try_load(), name="load credentials")
        return await asyncio.shield(self._reloading)

    async def _try_load(self) -> UsageError | None:
        try:
            await self.load()
        except UsageError as error:
            return error
        return None

    def _new_loader(self) -> _Loader:
        config = merge_kubeconfigs(kubeconfig_files(self._kubeconfig))
        context = self._context or config["current-context"]
        if context:
            names = [entry["name"] for entry in config["contexts"]]
            if context not in names:
                raise UsageError(
                    f"The kubeconfig has no context {context!r}. Set --context to one of its "
                    f"contexts: {', '.join(names) or 'none'}."
                )
            from jobtape_monitors.kube.context import ContextLoader  # a sidecar needs none of it

            self._context = context  # a later `kubectl config use-context` must not move us
            return ContextLoader(config, context).load
        if config["contexts"]:
            raise UsageError("The kubeconfig has no current context. Name one with --context.")
        if self._kubeconfig is None and os.environ.get("KUBERNETES_SERVICE_HOST"):
            return _from_service_account
        raise UsageError(
            "No cluster is configured. Set --kubeconfig or KUBECONFIG to a file that has a context."
        )

    def _adopt(self, settings: Settings) -> None:
        old, address = self.settings, urlsplit(settings.host)
        if old.host and (old.host, old.impersonation) != (settings.host, settings.impersonation):
            raise UsageError(
                "The kubeconfig's `server` or `as` has changed since jobtape started. Restart "
                "jobtape to use the new value."
            )
        if not settings.authorization.isprintable():
            raise ConfigException("the token has a line break in it")
        if settings.authorization and address.username:
            raise ConfigException("both the user entry and the URL in `server` have credentials")
        certificates = (
            settings.ssl_ca_cert,
            settings.cert_file,
            settings.plugin_pem,
            settings.verify_ssl,
        )
        # A client certificate's file may have been renewed in place.
        if address.scheme == "https" and (certificates != self._certificates or settings.cert_file):
            self.tls = tls_context(settings, verify=settings.verify_ssl)
            self._certificates = certificates
        self.settings = settings


def _cause_of(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return "a certificate or its key is not valid PEM, or the two do not belong together"
    if isinstance(error, TimeoutError):
        return "the credential plugin timed out"
    known = isinstance(error, ConfigException | OSError) and str(error)
    return " ".join(known.split()).rstrip(".") if known else "an entry is malformed"


async def _from_service_account(settings: Settings) -> None:
    """Load a pod's own credentials.

    HTTPS_PROXY is ignored, since in a pod it is meant for the store.
    """
    token = Path(incluster_config.SERVICE_TOKEN_FILENAME)
    if not token.exists():
        raise UsageError(
            "This pod has no service account token, so jobtape cannot call the API server. Set "
            "automountServiceAccountToken: true."
        )
    incluster_config.load_incluster_config(cast(Any, settings), try_refresh_token=False)
    settings.namespace = token.with_name("namespace").read_text().strip()
