"""What a sidecar needs in order to reach its store, apart from the store's Secret."""

import re

from jobtape.injection.kinds.operators import EffectivePod
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig
from jobtape_archive.model.fields import dig

CA_FOLDER = "/var/run/jobtape/ca"
CA_VARIABLES = ("SSL_CERT_FILE", "AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
_AZURE_LABEL = "azure.workload.identity/use"
_AZURE_ACCOUNT = "AZURE_STORAGE_ACCOUNT_NAME"


def store_variables(config: SidecarConfig) -> dict[str, str]:
    """Return the variables of --store-ca and --store-env."""
    variables = dict.fromkeys(CA_VARIABLES if config.store_ca else (), f"{CA_FOLDER}/ca.crt")
    return variables | {
        name: value for name, _, value in (x.partition("=") for x in config.store_env)
    }


def add_cloud_identity(template: Template, config: SidecarConfig, pod: EffectivePod) -> None:
    """Add the label that Azure's Workload ID requires before it gives a pod an identity."""
    if not re.match(r"(az|abfss?)://", config.store):
        return
    has_own_account = pod.account != "default" and not config.store_secret
    is_labelled = dig(template.body, "metadata", "labels", _AZURE_LABEL) is not None
    if (config.service_account or has_own_account) and not is_labelled:
        pod.labels[_AZURE_LABEL] = "true"
        pod.notices.append(f"the pods get the label {_AZURE_LABEL}, for Azure's Workload ID.")
    if not (
        config.store_secret or "@" in config.store or _AZURE_ACCOUNT in store_variables(config)
    ):
        pod.notices.append(
            "the sidecar does not know the Azure storage account. Give --store-env "
            f"{_AZURE_ACCOUNT}=NAME."
        )
