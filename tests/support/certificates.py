"""A private certificate authority, and a server's certificate from it."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

CA_VARIABLES = ("SSL_CERT_FILE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
_PEM = serialization.Encoding.PEM


class PrivateCa:
    """Writes `ca`, and the server's `certificate` and `key` under the names that MinIO reads."""

    def __init__(self, folder, addresses=("127.0.0.1", "10.96.0.1")):
        folder.mkdir(parents=True, exist_ok=True)
        self.ca = folder / "ca.crt"
        self.certificate, self.key = folder / "public.crt", folder / "private.key"
        self.env = dict.fromkeys(CA_VARIABLES, str(self.ca))  # makes a new process trust it

        ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        signs = x509.KeyUsage(*[False] * 5, True, True, False, False)  # certificates and CRLs
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(x)) for x in addresses])
        self.ca.write_bytes(_issue("ca", ca_key, ca_key, x509.BasicConstraints(True, None), signs))
        self.certificate.write_bytes(_issue("store", key, ca_key, names))
        self.key.write_bytes(
            key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        return context

    def client_context(self):
        return ssl.create_default_context(cafile=self.ca)


def _issue(subject, key, ca_key, *extensions):
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=ca"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={subject}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + timedelta(days=30),
    )
    identifiers = (  # Python 3.13 insists on them
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
    )
    for extension in (*extensions, *identifiers):
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
    return builder.sign(ca_key, hashes.SHA256()).public_bytes(_PEM)
