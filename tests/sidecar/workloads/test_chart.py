"""What the chart renders."""

import subprocess

import pytest

from jobtape.injection.kinds.table import KINDS
from jobtape.injection.rbac import PERMISSIONS
from jobtape.injection.stream import File, read_settings
from tests.support.chart import rendered
from tests.support.manifests import pod_specs
from tests.support.openshift import refusals

BASE = {"image": "jobtape:1", "store": "s3://runs"}


def of_kind(kind, **values):
    return [each for each in rendered(BASE | values) if each["kind"] == kind]


def test_by_default_there_is_only_the_collector_even_with_the_values_of_an_older_chart():
    for values in ({}, {"injector": None, "collector": None, "viewer": None}):
        assert {
            each["metadata"]["labels"]["app.kubernetes.io/name"] for each in rendered(BASE | values)
        } == {"jobtape-collector"}


def test_the_webhook_fails_open_and_is_called_for_each_kind_with_a_template():
    [configuration] = of_kind("MutatingWebhookConfiguration", injector={"enabled": True})
    [webhook] = configuration["webhooks"]

    called_for = {(*rule["apiGroups"], x) for rule in webhook["rules"] for x in rule["resources"]}
    assert called_for == {
        (group, f"{kind.lower()}s")
        for (group, kind), row in KINDS.items()
        if row.templates and not kind.startswith("Cluster")
    }
    assert webhook["failurePolicy"] == "Ignore"
    assert {rule["scope"] for rule in webhook["rules"]} == {"Namespaced"}


def test_the_webhook_reads_the_charts_settings():
    injector = {"enabled": True, "settings": {"sync_interval": 30, "exclude": ["*.{a,b}"]}}

    [found] = of_kind(
        "ConfigMap", injector=injector, storeSecret="keys", storeCa="ca", openshift=True
    )

    assert read_settings(File("config.yaml", found["data"]["config.yaml"].encode())) == BASE | {
        "store_secret": "keys",
        "store_ca": "ca",
        "openshift": True,
        "sync_interval": 30,
        "exclude": ("*.{a,b}",),
    }


def test_each_namespace_gets_the_sidecars_rights_unless_they_store_only_files():
    def sidecar_objects(kind, **injector):
        found = of_kind(kind, namespaces=["a", "b"], injector={"enabled": True, **injector})
        return [each for each in found if "sidecar" in each["metadata"]["name"]]

    roles = sidecar_objects("Role")

    assert [each["metadata"]["namespace"] for each in roles] == ["a", "b"]
    granted = {
        x: rule["verbs"]
        for rule in roles[0]["rules"]
        if rule["apiGroups"] == [""]
        for x in rule["resources"]
    }
    assert PERMISSIONS.items() <= granted.items()
    assert sidecar_objects("RoleBinding", serviceAccounts=["trainer"])[0]["subjects"] == [
        {"kind": "ServiceAccount", "name": "trainer", "namespace": "a"}
    ]
    assert sidecar_objects("Role", filesOnly=True) == []


def test_the_viewer_is_never_installed_without_a_login():
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        rendered(BASE | {"viewer": {"enabled": True}})

    assert "viewer.tokenSecret" in refusal.value.stderr


def test_a_viewer_behind_a_proxy_knows_its_names_and_only_reads():
    viewer = {"enabled": True, "proxyLogin": True, "hosts": ["runs.example"], "storeSecret": "read"}
    values = {"store": "", "storeClaim": "runs", "storeSecret": "write", "namespaces": ["ml"]}

    [deployment] = of_kind("Deployment", viewer=viewer, collector={"enabled": False}, **values)

    [container] = deployment["spec"]["template"]["spec"]["containers"]
    names = {"--allow-host=runs.example", "--allow-host=tape-viewer.home.svc"}
    assert {"--proxy-login", "--namespace=ml", "--store=/store", *names} <= set(container["args"])
    assert container["envFrom"] == [{"secretRef": {"name": "read"}}]
    assert container["volumeMounts"] == [{"name": "store", "mountPath": "/store", "readOnly": True}]


def test_a_claim_is_no_store_for_the_sidecars_of_other_namespaces():
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        rendered({"image": "jobtape:1", "storeClaim": "runs", "injector": {"enabled": True}})

    assert "injector.settings.store" in refusal.value.stderr


@pytest.mark.parametrize("constraint", ["restricted-v2", "anyuid"])
def test_one_value_makes_its_pods_admissible_on_openshift(constraint):
    def refused(**more):
        values = {"image": "jobtape:1", "storeClaim": "runs", **more}
        values["injector"] = {"enabled": True, "settings": {"store": "s3://runs"}}
        values["viewer"] = {"enabled": True, "proxyLogin": True}
        return [each for spec in pod_specs(rendered(values)) for each in refusals(spec, constraint)]

    assert refused()
    assert refused(openshift=True) == []


def test_the_collector_gets_azures_label_and_a_private_authority():
    identity = {"azure.workload.identity/client-id": "1"}

    [collector] = of_kind("StatefulSet", serviceAccountAnnotations=identity, storeCa="authority")

    template = collector["spec"]["template"]
    [container] = template["spec"]["containers"]
    assert template["metadata"]["labels"]["azure.workload.identity/use"] == "true"
    assert {"name": "ca", "configMap": {"name": "authority"}} in template["spec"]["volumes"]
    [folder] = [each["mountPath"] for each in container["volumeMounts"] if each["name"] == "ca"]
    assert {"name": "AWS_CA_BUNDLE", "value": f"{folder}/ca.crt"} in container["env"]
