"""Runs a kubeconfig's `exec` plugin, as kubectl does.

The library's own runner hides the plugin's prompts, hangs once the pipe of its stderr is full,
and tells it nothing of the cluster.
"""

import asyncio
import base64
import os
import shutil
from contextlib import closing
from datetime import datetime
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

import msgspec

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.entries import Cluster, Exec
from jobtape_monitors.kube.errors import CHECK_KUBECTL

UNATTENDED_SECONDS = 120  # how long a plugin may take when there is no terminal

_LARGEST_OUTPUT = 2**20
_EXTENSION = "client.authentication.k8s.io/exec"


class Credentials(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None

    @property
    def expires_at(self) -> float | None:
        return self.expiration_timestamp.timestamp() if self.expiration_timestamp else None

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.timestamp()


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: Credentials


class _Output(asyncio.SubprocessProtocol):
    """Gathers stdout. A `Process` cannot be closed while a child of the plugin holds its pipe."""

    def __init__(self) -> None:
        self.data = b""
        self.ended = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.data += data
        if len(self.data) > _LARGEST_OUTPUT:
            self.ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


class Plugin:
    """Gets credentials from a program, and keeps them until they expire."""

    def __init__(self, config: Exec, cluster: Cluster) -> None:
        self._config, self._cluster = config, cluster
        self._credentials: Credentials | None = None

    async def credentials(self) -> Credentials:
        """Return the credentials. Raises UsageError if the plugin gives none."""
        if self._credentials is None or self._credentials.has_expired:
            self._credentials = self._parse(await self._run())
        return self._credentials

    async def _run(self) -> bytes:
        is_interactive = self._is_interactive()
        transport, output = await self._start(is_interactive=is_interactive)
        with closing(transport):  # which kills a plugin that still runs
            try:
                async with asyncio.timeout(None if is_interactive else UNATTENDED_SECONDS):
                    await output.ended.wait()
            except TimeoutError:
                raise self._failed(f"did not finish within {UNATTENDED_SECONDS} s") from None
            if len(output.data) > _LARGEST_OUTPUT:
                raise self._failed(f"printed more than {_LARGEST_OUTPUT >> 20} MiB")
            if code := transport.get_returncode():
                raise self._failed(
                    f"exited with code {code}", f"See what it wrote to stderr. {CHECK_KUBECTL}"
                )
        return output.data

    def _is_interactive(self) -> bool:
        mode, has_terminal = self._config.interactive_mode, os.isatty(0)
        if mode == "Always" and not has_terminal:
            raise self._failed(
                "has `interactiveMode: Always`, but stdin is not a terminal",
                "Run jobtape in a terminal, with nothing piped into it.",
            )
        return has_terminal and mode != "Never"

    async def _start(self, *, is_interactive: bool) -> tuple[asyncio.SubprocessTransport, _Output]:
        config = self._config
        try:
            return await asyncio.get_running_loop().subprocess_exec(
                _Output,
                shutil.which(config.command) or config.command,  # our PATH goes before its own
                *config.args,
                env=self._environment(is_interactive=is_interactive),
                stdin=None if is_interactive else DEVNULL,
                stderr=None,
            )
        except FileNotFoundError:
            hint = " ".join(config.install_hint.split())
            hint = "".join(filter(str.isprintable, hint))  # no escape codes for the terminal
            remedy = hint or "Install it, or fix `command` in the kubeconfig."
            raise self._failed("was not found", remedy) from None
        except OSError as error:
            raise self._failed(f"cannot be started: {error.strerror}") from None

    def _environment(self, *, is_interactive: bool) -> dict[str, str]:
        spec: dict[str, Any] = {"interactive": is_interactive}
        if self._config.provide_cluster_info:
            spec["cluster"] = _cluster_info(self._cluster)
        info = {"apiVersion": self._config.api_version, "kind": "ExecCredential", "spec": spec}
        return {
            **os.environ,
            **{variable.name: variable.value or "" for variable in self._config.env},
            "KUBERNETES_EXEC_INFO": msgspec.json.encode(info).decode(),
        }

    def _parse(self, output: bytes) -> Credentials:
        try:
            reply = msgspec.json.decode(output, type=_ExecCredential)
        except (msgspec.DecodeError, UnicodeError) as error:  # neither quotes the output
            raise self._failed(f"did not print an ExecCredential ({error})") from None
        if reply.api_version != self._config.api_version:
            raise self._failed(
                f"answered with apiVersion {reply.api_version!r}, not {self._config.api_version!r}",
                "Update the plugin, or fix its `apiVersion` in the kubeconfig.",
            )
        status = reply.status
        if bool(status.client_certificate_data) != bool(status.client_key_data):
            raise self._failed(
                "returned a client certificate without its key, or a key without its certificate"
            )
        if not (status.token or status.client_certificate_data):
            raise self._failed("returned neither a token nor a client certificate")
        return status

    def _failed(self, cause: str, remedy: str = CHECK_KUBECTL) -> UsageError:
        return UsageError(f"The credential plugin {self._config.command} {cause}. {remedy}")


def _cluster_info(cluster: Cluster) -> dict[str, Any]:
    authority = cluster.certificate_authority_data
    if cluster.certificate_authority:
        authority = base64.b64encode(Path(cluster.certificate_authority).read_bytes()).decode()
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority,
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    extensions = {each.name: each.extension for each in cluster.extensions}
    return {name: value for name, value in fields.items() if value} | {
        "config": extensions.get(_EXTENSION)
    }
