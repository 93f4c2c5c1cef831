"""Turns one context of a kubeconfig into settings, as kubectl would.

kubernetes_asyncio loads the certificates. It would choose among a user's credentials in another
order than kubectl, and so might authenticate as another user. So that choice is made here.
"""

import asyncio
import base64
from contextlib import suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import msgspec
from yarl import URL

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.entries import AuthProvider, Cluster, User, parse_entry
from jobtape_monitors.kube.library import ConfigException, ConfigNode, KubeConfigLoader
from jobtape_monitors.kube.plugin import UNATTENDED_SECONDS, Plugin
from jobtape_monitors.kube.proxies import is_loopback, proxy_for
from jobtape_monitors.kube.settings import Headers, Settings

_HEADER_NAME_MARKS = "!#$&'*+^`|"  # legal in a header's name, so `quote` must not escape them


class ContextLoader:
    """Loads the settings of a context, any number of times. Raises if they cannot be used."""

    def __init__(self, config: dict[str, Any], name: str) -> None:
        context = _named(config, "context", name)["context"]
        self._namespace = str(context.safe_get("namespace") or "default")
        self._cluster = parse_entry(_named(config, "cluster", context["cluster"]), Cluster)
        server = _server_url(self._cluster.server)
        self._cluster.server = str(server).rstrip("/")
        self._proxy = proxy_for(server, self._cluster.proxy_url)

        user = _user_of(config, context.safe_get("user"), is_needed=server.scheme == "https")
        self._impersonation = _impersonation(user)
        # Credentials do not cross a network in the clear.
        self._user = user = user if server.scheme == "https" or is_loopback(server) else User()
        has_own_credentials = user.has_token or user.username or user.has_certificate
        self._plugin = (
            Plugin(user.exec, self._cluster) if user.exec and not has_own_credentials else None
        )

    async def load(self, settings: Settings) -> None:
        await self._library_loader(self._certificate_fields()).load_and_set(settings)
        settings.namespace, settings.proxy = self._namespace, self._proxy
        settings.tls_server_name = self._cluster.tls_server_name or None
        settings.impersonation = self._impersonation
        if self._plugin is None:
            settings.authorization = await self._authorization()
            return
        given = await self._plugin.credentials()
        settings.expires_at = given.expires_at
        if given.token:
            settings.authorization = f"Bearer {given.token}"
        if given.client_certificate_data:
            settings.plugin_pem = f"{given.client_certificate_data}\n{given.client_key_data}"

    async def _authorization(self) -> str:
        user = self._user
        if user.has_token:
            return f"Bearer {_token(user)}"
        if user.username:
            return f"Basic {base64.b64encode(f'{user.username}:{user.password}'.encode()).decode()}"
        if user.auth_provider is None:
            return ""
        name, config = user.auth_provider.name, user.auth_provider.config
        if name == "oidc":
            return f"Bearer {_id_token(user.auth_provider)}"
        if name == "gcp":  # the library keeps the token in `config` until it expires
            fields = {"auth-provider": {"name": name, "config": config}}
            async with asyncio.timeout(UNATTENDED_SECONDS):
                return await self._library_loader(fields).load_gcp_token()
        raise UsageError(
            f"Cannot use the kubeconfig's `auth-provider` {name!r}, which kubectl no longer "
            "supports either. Replace it with your provider's `exec` plugin, such as kubelogin "
            "for Azure."
        )

    def _certificate_fields(self) -> dict[str, Any]:
        fields = msgspec.to_builtins(self._user) if self._user.has_certificate else {}
        return {name: value for name, value in fields.items() if name.startswith("client-")}

    def _library_loader(self, user: dict[str, Any]) -> KubeConfigLoader:
        config = {
            "clusters": [{"name": "only", "cluster": msgspec.to_builtins(self._cluster)}],
            "users": [{"name": "only", "user": user}],
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        }
        return KubeConfigLoader(config, "only")


def _named(config: dict[str, Any], kind: str, name: object) -> ConfigNode:
    for entry in config[f"{kind}s"]:
        if entry["name"] == name:
            return cast(ConfigNode, entry)
    raise UsageError(
        f"The kubeconfig has no {kind} with the name {name}, which the context refers to. Add "
        f"that {kind}, or choose another --context."
    )


def _user_of(config: dict[str, Any], name: object, *, is_needed: bool) -> User:
    is_listed = any(entry["name"] == name for entry in config["users"])
    if is_listed or (name and is_needed):
        return parse_entry(_named(config, "user", name), User)
    return User()


def _server_url(server: str) -> URL:
    with suppress(ValueError):
        url = URL(server if "://" in server else f"https://{server}")
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.with_query(None).with_fragment(None)
    raise ConfigException("the cluster's `server` is not a URL")


def _impersonation(user: User) -> Headers:
    headers = [("Impersonate-User", user.as_user)] if user.as_user else []
    headers += [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        name = f"Impersonate-Extra-{quote(key, safe=_HEADER_NAME_MARKS)}"
        headers += [(name, value) for value in values]
    if not all(value.isprintable() for _, value in headers):
        raise ConfigException("`as` or one of the `as-` fields has a line break in it")
    if user.as_user.isspace():  # the server would see an empty header, and impersonate no one
        raise ConfigException("`as` has only spaces in it")
    return headers


def _token(user: User) -> str:
    """Return the token in `tokenFile`, which may have been rotated, or else `token`."""
    try:
        token = Path(user.token_file).read_text("utf-8-sig").strip() if user.token_file else ""
    except OSError:
        if not user.token:
            raise
        token = ""
    if not (token or user.token):
        raise ConfigException(f"the `tokenFile` {user.token_file} is empty")
    return token or user.token


def _id_token(provider: AuthProvider) -> str:
    """Return the OIDC token that kubectl has stored.

    It is not refreshed here. A refresh token often works only once, so that would log kubectl
    out, and the library would send it to the issuer without checking the issuer's certificate.
    """
    token = str(provider.config.get("id-token", ""))
    with suppress(ValueError, LookupError, TypeError, msgspec.DecodeError):
        claims = msgspec.json.decode(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if "exp" not in claims or claims["exp"] > clock.timestamp():
            return token
    raise UsageError(
        "The `id-token` of the kubeconfig's oidc `auth-provider` is missing or has expired. "
        "Run `kubectl get pods` to renew it, or log in with an `exec` plugin such as kubelogin."
    )
