"""A kubeconfig's cluster and user entries. Combinations that kubectl refuses are refused too."""

import os
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct, field

from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.library import ConfigNode


class Extension(Struct):
    name: str = ""
    extension: Any = None


class Cluster(Struct, rename="kebab", omit_defaults=True):
    server: str
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[Extension] = []

    def __post_init__(self) -> None:
        has_authority = self.certificate_authority or self.certificate_authority_data
        if has_authority and self.insecure_skip_tls_verify:
            raise ValueError("it has both a certificate authority and `insecure-skip-tls-verify`")
        _refuse_both(
            "certificate-authority", self.certificate_authority, self.certificate_authority_data
        )

    def resolve_paths(self, folder: str) -> None:
        self.certificate_authority = _resolved(self.certificate_authority, folder)


class Variable(Struct):
    name: str
    value: str | None = None


class Exec(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Variable] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: Literal["Never", "IfAvailable", "Always"] = "IfAvailable"


class AuthProvider(Struct):
    name: str
    config: dict[str, Any] = {}


class User(Struct, rename="kebab", omit_defaults=True):
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    username: str = ""
    password: str = ""
    auth_provider: AuthProvider | None = None
    exec: Exec | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}

    def __post_init__(self) -> None:
        if (self.as_uid or self.as_groups or self.as_user_extra) and not self.as_user:
            raise ValueError("it has `as-uid`, `as-groups` or `as-user-extra`, but no `as`")
        if self.has_token and (self.username or self.password):
            raise ValueError("it has both a token and a `username` or `password`")
        if self.exec and self.auth_provider:
            raise ValueError("it has both `exec` and `auth-provider`")
        if self.has_certificate:
            if not (self.client_key or self.client_key_data):
                raise ValueError("it has a client certificate, but no `client-key`")
            _refuse_both("client-key", self.client_key, self.client_key_data)
        _refuse_both("client-certificate", self.client_certificate, self.client_certificate_data)

    @property
    def has_token(self) -> bool:
        return bool(self.token or self.token_file)

    @property
    def has_certificate(self) -> bool:
        return bool(self.client_certificate or self.client_certificate_data)

    def resolve_paths(self, folder: str) -> None:
        self.client_certificate = _resolved(self.client_certificate, folder)
        self.client_key = _resolved(self.client_key, folder)
        self.token_file = _resolved(self.token_file, folder)
        if self.exec and os.sep in self.exec.command:  # a bare name is looked up in PATH
            self.exec.command = _resolved(self.exec.command, folder)


_Entry = TypeVar("_Entry", Cluster, User)


def parse_entry(node: ConfigNode, kind: type[_Entry]) -> _Entry:
    """Return a named entry's fields. Its paths start from the folder of the file that has it."""
    key = kind.__name__.lower()
    fields = node[key]
    try:
        entry = msgspec.convert(_without_blanks(getattr(fields, "value", fields)), kind)
    except msgspec.ValidationError as error:  # it names a field and its type, never a token
        cause = str(error).replace(" - at `$.", " at `")
        raise UsageError(
            f"Cannot use the {key} {node['name']!r} of the kubeconfig {node.path}: "
            f"{cause[0].lower()}{cause[1:]}. Fix that entry, or choose another --context."
        ) from None
    entry.resolve_paths(os.path.dirname(os.path.abspath(node.path or "")))
    return entry


def _without_blanks(value: object) -> object:
    """Drop the fields that are null or "", which to kubectl are not set."""
    if not isinstance(value, dict):
        return value
    return {name: _without_blanks(item) for name, item in value.items() if item not in (None, "")}


def _refuse_both(name: str, file: str, data: str) -> None:
    if file and data:
        raise ValueError(f"it has both `{name}` and `{name}-data`")


def _resolved(path: str, folder: str) -> str:
    return path and os.path.normpath(os.path.join(folder, path))
