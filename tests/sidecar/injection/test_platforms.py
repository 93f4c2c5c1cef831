"""What a pod's own layout, a namespace's policy and other platforms ask of the sidecar."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape import inject
from jobtape.injection.fields import Notices
from jobtape.injection.injected import templates_of
from jobtape.injection.objects import inject_object
from jobtape.injection.pod.changes import has_extended_grace
from jobtape.injection.pod.policy import Policy
from jobtape_archive.errors import UsageError
from jobtape_archive.model.quantities import parse_quantity
from tests.support.manifests import JOB, config, inject_text, listing, pod, sidecars, workload
from tests.support.openshift import refusals

AZURE_LABEL = "azure.workload.identity/use"


def variables(container):
    return {each["name"]: each.get("value") for each in container["env"]}


@pytest.mark.parametrize(
    ("theirs", "order"),
    [
        ({}, ["first", "maker", "jobtape", "last"]),
        ({"subPath": "runs"}, ["first", "maker", "jobtape", "last"]),
        ({"subPath": "runs/out"}, ["jobtape", "first", "maker", "last"]),
        ({"subPath": "data"}, ["jobtape", "first", "maker", "last"]),
        ({"readOnly": True}, ["jobtape", "first", "maker", "last"]),
    ],
)
def test_the_sidecar_starts_after_an_init_container_that_could_make_its_sub_path(theirs, order):
    maker = {"name": "maker", "volumeMounts": [{"name": "work", "mountPath": "/work", **theirs}]}
    manifest = pod(
        main={"volumeMounts": [{"name": "work", "mountPath": "/out", "subPath": "runs/out"}]},
        initContainers=[{"name": "first"}, maker, {"name": "last"}],
        volumes=[{"name": "work", "emptyDir": {}}],
    )

    result = inject(manifest, config(outputs="/out"))

    assert [each["name"] for each in result["spec"]["initContainers"]] == order
    assert inject(result, config(outputs="/out")) == result


def test_inject_names_each_request_and_limit_that_it_adds_or_leaves_open():
    _, of_none = inject_text(JOB)
    _, of_some = inject_text(JOB + "          resources: {requests: {cpu: 1}}\n")

    assert "does not set requests.cpu, requests.memory, limits.cpu, limits.memory," in of_none
    assert "under 128Mi gets the sidecar killed" in of_none
    for words in (
        "cpu 50m and memory 128Mi more",
        "limited to memory 256Mi",
        "does not set limits.cpu, so",
    ):
        assert words in of_some


def sized(manifest, *items, **chosen):
    policy = Policy.of([{"spec": {"limits": list(items)}}])
    result, _ = inject_object(manifest, (), config(**chosen), Notices(), policy)
    return sidecars(result)[0].get("resources")


def test_a_default_limit_is_never_left_to_apply_to_the_sidecar():
    defaults = {
        "type": "Container",
        "default": {"memory": "64Mi"},
        "defaultRequest": {"memory": "64Mi"},
    }

    assert sized(pod()) is None
    assert sized(pod(), defaults)["limits"] == {"memory": "256Mi"}
    assert sized(pod(resources={"limits": {"cpu": 4}}), defaults)["limits"] == {"memory": "256Mi"}
    assert sized(pod(), defaults, resources="memory=1Gi")["limits"] == {"memory": "1Gi"}


def test_a_pod_that_its_defaults_make_guaranteed_stays_so():
    both = {"cpu": "2", "memory": "1Gi"}

    resources = sized(pod(), {"type": "Container", "default": both, "defaultRequest": both})

    assert resources["requests"] == resources["limits"]


def test_the_sidecar_takes_only_what_a_pods_maximum_leaves():
    def job_of(memory):
        return pod(main={"resources": {"limits": {"memory": memory}}})

    most = {"type": "Pod", "max": {"memory": "1Gi"}}

    assert sized(job_of("824Mi"), most)["limits"] == {"memory": "200Mi"}
    with pytest.raises(UsageError, match="leaves the sidecar 24Mi of memory"):
        sized(job_of("1000Mi"), most)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data())
def test_the_sidecar_keeps_every_bound_of_a_limit_range(data):
    item = {"type": "Container", "min": {}, "max": {}, "maxLimitRequestRatio": {}}
    for name, unit, least in (("cpu", "m", 10), ("memory", "Mi", 128)):
        most = data.draw(st.integers(least, 3000))
        item["max"][name] = f"{most}{unit}"
        item["min"][name] = f"{data.draw(st.integers(1, most))}{unit}"
        item["maxLimitRequestRatio"][name] = str(Decimal(data.draw(st.integers(10, 70))) / 10)
    item |= {
        "default": item["max"],
        "defaultRequest": item[data.draw(st.sampled_from(["min", "max"]))],
    }

    resources = sized(pod(), item)

    for name in ("cpu", "memory"):
        request, limit = (parse_quantity(resources[side][name]) for side in ("requests", "limits"))
        least, most, ratio = (
            parse_quantity(item[k][name]) for k in ("min", "max", "maxLimitRequestRatio")
        )
        assert least <= request <= limit <= min(most, request * ratio)


def test_inject_names_the_cost_of_its_grace_period_and_a_flag_sets_it():
    def period(manifest, **chosen):
        result = inject(manifest, config(outputs="/out", **chosen))
        return result["spec"]["terminationGracePeriodSeconds"], has_extended_grace(
            *templates_of(result)
        )

    assert "ignores SIGTERM" in inject_text(JOB, outputs="/out")[1]
    assert period(pod()) == (300, True)
    assert period(pod(terminationGracePeriodSeconds=300)) == (300, False)
    assert period(pod(), grace_period="5m") == (300, False)
    assert period(pod(terminationGracePeriodSeconds=5), grace_period=0) == (0, False)


@pytest.mark.parametrize("constraint", ["restricted-v2", "anyuid"])
@pytest.mark.parametrize("more", [{}, {"inspect": True}, {"store": "pvc://runs"}])
def test_one_setting_makes_the_pod_admissible_on_openshift(constraint, more):
    wanted = {"outputs": "/out", "trainer": "lightning", "restore": True, **more}

    assert refusals(inject(pod(), config(**wanted))["spec"], constraint)
    assert refusals(inject(pod(), config(**wanted, openshift=True))["spec"], constraint) == []


def test_azures_workload_identity_gets_its_label_and_its_account():
    wanted = {"store": "az://runs", "store_env": "AZURE_STORAGE_ACCOUNT_NAME=team"}

    result = inject(pod(), config(**wanted, service_account="writer"))

    assert result["metadata"]["labels"] == {AZURE_LABEL: "true"}
    assert variables(sidecars(result)[0])["AZURE_STORAGE_ACCOUNT_NAME"] == "team"
    assert inject(result, config(skip=True)) == pod()
    assert "labels" in inject(pod(serviceAccountName="writer"), config(**wanted))["metadata"]
    assert "labels" not in inject(pod(), config(**wanted))["metadata"]
    assert "labels" not in inject(pod(), config(service_account="writer"))["metadata"]
    assert "--store-env AZURE_STORAGE_ACCOUNT_NAME" in inject_text(JOB, store="az://runs")[1]


def test_a_private_authority_is_mounted_in_our_containers_alone_and_cannot_block_the_pod():
    result = inject(
        pod(), config(store_ca="authority", outputs="/o", checkpoints="*", restore=True)
    )

    [volume] = [each for each in result["spec"]["volumes"] if "configMap" in each]
    assert volume["configMap"] == {"name": "authority", "optional": True}
    for ours in result["spec"]["initContainers"]:
        [folder] = [x["mountPath"] for x in ours["volumeMounts"] if x["name"] == volume["name"]]
        assert (
            variables(ours)["AWS_CA_BUNDLE"]
            == variables(ours)["SSL_CERT_FILE"]
            == f"{folder}/ca.crt"
        )
    assert volume["name"] not in str(result["spec"]["containers"])


def test_a_sidecar_for_files_has_no_token_no_role_and_no_monitor():
    [result] = inject(listing(pod()), config(files_only=True, outputs="/out"))["items"]

    assert "serviceAccountToken" not in str(result)
    assert "monitor" not in str(result).lower()
    assert inject(pod(), config(files_only=True)) == pod()


def test_a_sidecar_for_files_is_declined_where_it_could_not_see_the_job_end():
    cluster = workload(
        "kubernetes.dask.org/v1", "DaskWorkerGroup", {"worker": {"spec": pod()["spec"]}}
    )

    assert inject(cluster, config(files_only=True, outputs="/out")) == cluster
