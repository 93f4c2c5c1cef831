"""Where the API server is, and credentials for it that stay fresh."""

import asyncio
import os
import ssl
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.kubeconfig import kubeconfig_files, merge_kubeconfigs
from jobtape_monitors.kube.library import ConfigException, KubeConfigLoader, incluster_config

_REFRESH_SECONDS = 60
_PLUGIN_SECONDS = 120


@dataclass
class Settings:
    """The part of the library's `Configuration` that its loaders fill in."""

    host: str = ""
    namespace: str = "default"
    api_key: dict[str, str] = field(default_factory=dict, repr=False)
    ssl_ca_cert: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    verify_ssl: bool = True
    tls_server_name: str | None = None
    proxy: str | None = None


_Loader = Callable[[Settings], Awaitable[None]]


class Access:
    """Loads the server's address and the credentials, and loads them again as they expire."""

    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        self._kubeconfig, self._context = kubeconfig, context
        self._loader: _Loader | None = None
        self._lock = asyncio.Lock()
        self._loaded_at = 0.0
        self._certificates: object = None
        self.settings = Settings()
        self.tls: ssl.SSLContext | bool = True

    @property
    def headers(self) -> dict[str, str]:
        token = self.settings.api_key.get("BearerToken", "").strip()
        return {"Authorization": token} if token else {}

    async def load(self) -> None:
        """Read the credentials. Raises UsageError if the configuration cannot be used."""
        self._loaded_at = clock.monotonic()
        settings = Settings()
        try:
            self._loader = self._loader or self._new_loader()
            async with asyncio.timeout(_PLUGIN_SECONDS):
                await self._loader(settings)
            self._adopt(settings)
        except UsageError:
            raise
        except Exception as error:  # the loaders fail in every way on a file of the wrong shape
            known = isinstance(error, ConfigException | OSError) and str(error)
            cause = " ".join(known.split()).rstrip(".") if known else "an entry is malformed"
            if isinstance(error, TimeoutError):
                cause = "the credential plugin did not end"
            raise UsageError(
                f"Cannot use the cluster's configuration: {cause}. "
                "Check that `kubectl get pods` works with the same kubeconfig and context."
            ) from None

    async def keep_fresh(self) -> None:
        """Now and then, read a token file again, and run a plugin whose token is to expire."""
        if clock.monotonic() - self._loaded_at > _REFRESH_SECONDS:
            async with self._lock:
                if clock.monotonic() - self._loaded_at > _REFRESH_SECONDS:
                    await self._reload(must=False)

    async def renew(self, refused: Settings) -> None:
        """Load the credentials afresh after a 401, unless another request has just done so."""
        async with self._lock:
            if self.settings is refused:
                self._loader = None
                await self._reload(must=True)

    async def _reload(self, *, must: bool) -> None:
        try:
            await self.load()
        except UsageError as error:  # else the old credentials serve for as long as they can
            if must:
                raise KubeError(f"The credentials were refused. {error}", 401) from None

    def _new_loader(self) -> _Loader:
        config = merge_kubeconfigs(kubeconfig_files(self._kubeconfig))
        context = self._context or config["current-context"]
        if context:
            names = [entry["name"] for entry in config["contexts"]]
            if context not in names:
                raise UsageError(
                    f"The kubeconfig has no context {context!r}. "
                    f"Give --context one of those that it has: {', '.join(names) or 'none'}."
                )
            return _from_kubeconfig(KubeConfigLoader(config, context, config_base_path=None))
        if config["contexts"]:
            raise UsageError("The kubeconfig has no current context. Name one with --context.")
        if self._kubeconfig is None and os.environ.get("KUBERNETES_SERVICE_HOST"):
            return _from_service_account
        raise UsageError(
            "No cluster is configured. Give --kubeconfig or KUBECONFIG a file that has a context."
        )

    def _adopt(self, settings: Settings) -> None:
        if "://" not in settings.host:
            settings.host = f"https://{settings.host}"
        address = urlsplit(settings.host)
        if address.scheme not in ("http", "https") or not address.hostname or address.port == 0:
            raise ConfigException("the cluster's `server` is not a URL")
        if not settings.api_key.get("BearerToken", "").strip().isprintable():
            raise ConfigException("the token has a line break in it")
        certificates = (settings.ssl_ca_cert, settings.cert_file, settings.verify_ssl)
        if address.scheme == "https" and (certificates != self._certificates or not self.headers):
            self.tls = tls_context(settings, verify=settings.verify_ssl)
            self._certificates = certificates
        self.settings = settings


def _from_kubeconfig(loader: KubeConfigLoader) -> _Loader:
    async def load(settings: Settings) -> None:
        await loader.load_and_set(settings)
        context = cast(dict[str, Any], loader.current_context)["context"]
        settings.namespace = str(context.get("namespace") or "default")
        address = urlsplit(settings.host)
        local = address.hostname in ("localhost", "127.0.0.1", "::1")
        if not (settings.proxy or local or proxy_bypass(address.hostname or "")):
            settings.proxy = getproxies().get(address.scheme)

    return load


async def _from_service_account(settings: Settings) -> None:
    """Load a pod's own credentials. HTTPS_PROXY is meant for the store there, so it is unused."""
    token = Path(incluster_config.SERVICE_TOKEN_FILENAME)
    if not token.exists():
        raise UsageError(
            "This pod has no service account token, so the API server cannot be asked. "
            "Set automountServiceAccountToken: true."
        )
    incluster_config.load_incluster_config(cast(Any, settings), try_refresh_token=False)
    settings.namespace = token.with_name("namespace").read_text().strip()


def tls_context(settings: Settings, *, verify: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older clusters' authorities fail it
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
