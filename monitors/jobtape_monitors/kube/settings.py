"""The API server's address, TLS settings and credentials."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

Headers = list[tuple[str, str]]  # a name may come more than once


@dataclass
class Settings:
    """Stands in for kubernetes_asyncio's `Configuration`.

    Its loaders fill in the first six fields.
    """

    host: str = ""
    api_key: dict[str, str] = field(default_factory=dict, repr=False)
    ssl_ca_cert: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    verify_ssl: bool = True

    namespace: str = "default"
    tls_server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    impersonation: Headers = field(default_factory=list)
    plugin_pem: str = field(default="", repr=False)  # a plugin's client certificate, and its key
    expires_at: float | None = None  # of a plugin's credentials, in seconds since 1970

    @property
    def authorization(self) -> str:
        return self.api_key.get("BearerToken", "").strip()

    @authorization.setter
    def authorization(self, value: str) -> None:
        self.api_key["BearerToken"] = value


def tls_context(settings: Settings, *, verify: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=settings.ssl_ca_cert)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # older clusters' authorities fail it
    if settings.cert_file:
        context.load_cert_chain(settings.cert_file, settings.key_file, password="")
    elif settings.plugin_pem:
        with TemporaryDirectory() as folder:  # ssl takes a key only from a file
            file = Path(folder, "client.pem")
            file.write_text(settings.plugin_pem)
            context.load_cert_chain(file, password="")
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
