"""Looks at the Secret, the ConfigMap and the claim by which sidecars reach the store."""

import base64
from collections.abc import Awaitable, Callable, Sequence

from jobtape.injection.injected import flags_of, sidecar_in, templates_of
from jobtape.injection.pod.volumes import CA_VOLUME, STORE_VOLUME
from jobtape.injection.templates import Template
from jobtape.workloads.session import inform
from jobtape.workloads.submit.plan import Planned
from jobtape_archive.model.fields import Json, dig
from jobtape_monitors.kube.errors import ForbiddenError

LookUp = Callable[[str, str], Awaitable[Json | None]]
"""Returns the object of a kind and a name in the workload's namespace, as it is or is to be."""

_S3 = [
    ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
    ("AWS_ROLE_ARN",),
    ("AWS_CONTAINER_CREDENTIALS_FULL_URI",),
]
_GCS = [("FSSPEC_GCS",), ("GOOGLE_APPLICATION_CREDENTIALS",), ("STORAGE_EMULATOR_HOST",)]
_AZURE = [
    ("AZURE_STORAGE_CONNECTION_STRING",),
    ("AZURE_STORAGE_ACCOUNT_NAME",),
    ("AZURE_STORAGE_ACCOUNT_KEY",),
    ("AZURE_STORAGE_SAS_TOKEN",),
]
# By scheme, the sets of variables of which one is enough. The usual one comes first.
_CREDENTIALS: dict[str, Sequence[tuple[str, ...]]] = {
    **dict.fromkeys(("s3", "s3a"), _S3),
    **dict.fromkeys(("gs", "gcs"), _GCS),
    **dict.fromkeys(("az", "abfs", "abfss"), _AZURE),
}


async def obstacles_to_recording(workload: Planned, look_up: LookUp) -> list[str]:
    """Return why its sidecars would not reach the store."""
    found = []
    for template in templates_of(workload.manifest):
        if sidecar := sidecar_in(template):
            for check in (_check_secret, _check_ca, _check_claim):
                try:
                    found.append(await check(template, sidecar, look_up))
                except ForbiddenError as error:
                    inform(f"{workload}: a check was skipped: {error.detail}.")
    return [f"{workload}: {problem}" for problem in dict.fromkeys(found) if problem]


async def _check_secret(template: Template, sidecar: Json, look_up: LookUp) -> str | None:
    if not (
        name := next((dig(x, "secretRef", "name") for x in sidecar.get("envFrom") or []), None)
    ):
        return None
    if not (secret := await look_up("Secret", name)):
        return (
            f"the store's Secret {name} is not in its namespace, so nothing would be recorded. "
            "Create it, or correct --store-secret."
        )
    values = _values_in(secret)
    usable = {key for key, value in values.items() if value.strip()}
    usable |= {variable["name"] for variable in sidecar.get("env") or []}
    scheme = flags_of(sidecar).get("--store", "").partition("://")[0]
    ways = _CREDENTIALS.get(scheme, [])
    for key in ways[0] if ways and scheme.startswith("s3") else ():
        if key in usable and values.get(key, b"").endswith(b"\n"):
            return f"{key} in the Secret {name} ends with a line break. Create it without one."
    if not ways or any(usable.issuperset(way) for way in ways) or _has_fsspec_settings(usable):
        return None
    account = template.spec.get("serviceAccountName") or "default"
    if account != "default" and usable.isdisjoint(ways[0]):  # it may use a cloud identity
        return None
    return (
        f"the Secret {name} lacks {' and '.join(key for key in ways[0] if key not in usable)}, so "
        f"nothing would be recorded. Its keys are: {', '.join(sorted(values)) or 'none'}."
    )


async def _check_ca(template: Template, _: Json, look_up: LookUp) -> str | None:
    name = dig(template.volume(CA_VOLUME), "configMap", "name")
    if name and not dig(await look_up("ConfigMap", name), "data", "ca.crt"):
        return (
            f"its namespace has no ConfigMap {name} with the key ca.crt, so nothing would be "
            "recorded. Create it, or correct --store-ca."
        )
    return None


async def _check_claim(template: Template, _: Json, look_up: LookUp) -> str | None:
    name = dig(template.volume(STORE_VOLUME), "persistentVolumeClaim", "claimName")
    if name and not await look_up("PersistentVolumeClaim", name):
        return (
            f"the store's claim {name} is not in its namespace, so the pods would not start. "
            "Create it, or correct --store."
        )
    return None


def _values_in(secret: Json) -> dict[str, bytes]:
    """Return a Secret's values. Those of one that has yet to be created may be anything."""
    values = {}
    for key, encoded in (secret.get("data") or {}).items():
        try:
            values[str(key)] = base64.b64decode(str(encoded))
        except ValueError:
            values[str(key)] = b"?"  # the API server will say what is wrong with it
    given = secret.get("stringData") or {}
    return values | {str(key): str(value).encode(errors="replace") for key, value in given.items()}


def _has_fsspec_settings(names: set[str]) -> bool:
    return any(name.startswith("FSSPEC_") for name in names)
