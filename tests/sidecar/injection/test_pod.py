"""What one pod gains, and what it keeps."""

import pytest

from jobtape import inject
from jobtape_archive.errors import UsageError
from tests.support.manifests import config, flag, listing, pod, sidecars, template, workload

DATA = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}


def injected(manifest, **settings):
    result = inject(manifest, config(**settings))
    return result["spec"], sidecars(result)[0]


def mounts(container):
    return {each["mountPath"]: each for each in container["volumeMounts"]}


def test_a_native_sidecar_is_first_and_the_restore_last_of_the_init_containers():
    manifest = pod(initContainers=[{"name": "prepare"}])

    spec, sidecar = injected(manifest, outputs="/out", checkpoints="c*", restore_from="old@1")

    restore = spec["initContainers"][-1]
    assert [each["name"] for each in spec["initContainers"]] == [
        "jobtape",
        "prepare",
        "jobtape-restore",
    ]
    assert (sidecar["restartPolicy"], restore.get("restartPolicy")) == ("Always", None)
    assert (restore["command"], flag(restore, "--restore-from")) == (
        ["jobtape", "restore"],
        "old@1",
    )
    assert (mounts(sidecar)["/out"].get("readOnly"), mounts(restore)["/out"].get("readOnly")) == (
        True,
        None,
    )


def test_nothing_of_the_sidecars_can_evict_the_pod_or_keep_it_from_starting():
    spec, sidecar = injected(pod(main={"resources": {"requests": {"cpu": 1}}}), store_secret="keys")

    assert sidecar["envFrom"] == [{"secretRef": {"name": "keys", "optional": True}}]
    assert "sizeLimit" not in str(spec)
    assert "ephemeral-storage" not in str(spec)
    assert (
        spec["containers"]
        == pod(main={"resources": {"requests": {"cpu": 1}}})["spec"]["containers"]
    )


@pytest.mark.parametrize(
    ("given", "outputs", "expected"), [(None, "/o", 300), (0, "/o", 0), (None, (), None)]
)
def test_the_grace_period_grows_only_for_outputs_and_where_none_is_set(given, outputs, expected):
    spec, _ = injected(pod(terminationGracePeriodSeconds=given), outputs=outputs)

    assert spec["terminationGracePeriodSeconds"] == expected


def test_a_later_pass_takes_back_its_own_changes_but_not_the_users():
    original = pod(serviceAccountName="theirs", imagePullSecrets=[{"name": "a"}])
    settings = config(outputs="/o", service_account="ours", image_pull_secret=["a", "b"], run="r")
    result = inject(original, settings)
    assert result["spec"]["serviceAccountName"] == "ours"
    assert result["spec"]["imagePullSecrets"] == [{"name": "a"}, {"name": "b"}]

    result["spec"]["terminationGracePeriodSeconds"] = 600

    original["spec"]["terminationGracePeriodSeconds"] = 600
    assert inject(result, config(skip=True)) == original


def test_outputs_that_are_on_a_volume_reuse_it():
    main = {
        "workingDir": "/data",
        "env": [{"name": "ID", "value": "7"}, {"name": "X"}, {"name": "DIR", "value": "run-$(ID)"}],
        "volumeMounts": [
            {"name": "data", "mountPath": "/data/", "subPathExpr": "$(DIR)"},
            {"name": "fast", "mountPath": "/data/out/scratch"},
            {"name": "keys", "mountPath": "/data/out/keys"},
        ],
    }
    volumes = [DATA, {"name": "fast", "emptyDir": {}}, {"name": "keys", "secret": {}}]

    spec, sidecar = injected(pod(main=main, volumes=volumes), outputs="out")

    assert flag(sidecar, "--outputs") == "/data/out"
    assert spec["containers"][0]["volumeMounts"] == main["volumeMounts"]
    assert [m for path, m in mounts(sidecar).items() if path.startswith("/data")] == [
        main["volumeMounts"][0],
        {**main["volumeMounts"][1], "readOnly": True},
    ]
    assert [v["name"] for v in sidecar["env"] if v["name"] in ("ID", "X", "DIR")] == ["ID", "DIR"]


def test_other_outputs_get_an_empty_dir_each():
    manifest = pod(main={"volumeMounts": [{"name": "data", "mountPath": "/out"}]}, volumes=[DATA])

    spec, sidecar = injected(manifest, outputs=["/outputs/a", "/outputs", "/logs/"])

    assert list(mounts(spec["containers"][0])) == ["/out", "/logs", "/outputs"]
    assert mounts(sidecar).keys() >= {"/logs", "/outputs"}
    assert "/out" not in mounts(sidecar)


def test_a_store_on_a_claim_is_mounted_in_the_sidecar_alone_and_a_claim_is_named_once():
    spec, sidecar = injected(pod(), store="pvc://runs/team/{namespace}")
    reused, its_sidecar = injected(pod(volumes=[DATA]), store="pvc://data")

    assert flag(sidecar, "--store") == "/var/run/jobtape/store/team/{namespace}"
    assert spec["volumes"][-1] == {
        "name": "jobtape-store",
        "persistentVolumeClaim": {"claimName": "runs"},
    }
    assert "volumeMounts" not in spec["containers"][0]
    assert str(reused).count("claimName") == 1
    assert mounts(its_sidecar)["/var/run/jobtape/store"]["name"] == "data"


def test_a_folder_on_one_of_the_jobs_lasting_volumes_can_be_the_store():
    manifest = pod(main={"volumeMounts": [{"name": "data", "mountPath": "/data"}]}, volumes=[DATA])

    _, sidecar = injected(manifest, store="/data/runs", outputs="/data/out")

    assert mounts(sidecar)["/data"] == {"name": "data", "mountPath": "/data"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"store": "./.jobtape"}, "would vanish with the pod"),
        ({"store": "file:///scratch/runs"}, "would vanish with the pod"),
        ({"store": "memory://runs"}, "would vanish with the pod"),
        ({"store": "pvc://runs/../.."}, "pvc://CLAIM"),
        ({"store": "s3:///runs"}, "then a bucket"),
        ({"store": "PVC://runs"}, "lower-case scheme"),
        ({"resources": "memory=512m"}, "memory=512Mi"),
        ({"resources": "limits.memory=512"}, "memory=512Mi"),
        ({"outputs": "/a,/b"}, "Repeat --outputs"),
        ({"outputs": "/out/*.pt"}, "not a pattern"),
        ({"outputs": "out"}, "absolute path"),
        ({"outputs": "/"}, "hide the sidecar's own program"),
        ({"outputs": "/config/out"}, "cannot write"),
        ({"container": "trainer"}, "no container 'trainer', only main"),
        ({"checkpoints": "c*"}, "--checkpoints does nothing without --outputs"),
    ],
    ids=str,
)
def test_settings_that_cannot_work_in_this_pod_are_refused(settings, message):
    main = {"volumeMounts": [{"name": n, "mountPath": f"/{n}"} for n in ("scratch", "config")]}
    volumes = [{"name": "scratch", "emptyDir": {}}, {"name": "config", "configMap": {}}]

    with pytest.raises(UsageError, match=message):
        inject(pod(main=main, volumes=volumes), config(**settings))


def test_a_container_of_the_users_that_is_called_jobtape_is_not_replaced():
    with pytest.raises(UsageError, match="name jobtape is reserved"):
        inject(pod(main={"name": "jobtape", "command": ["jobtape", "collect"]}), config())


SMALL = {"cpu": "250m", "memory": "256Mi"}
GUARANTEED = {
    "requests": {"cpu": 1, "memory": "1Gi"},
    "limits": {"cpu": "1000m", "memory": "1024Mi"},
}


@pytest.mark.parametrize(
    ("job", "asked", "expected"),
    [
        ({}, None, None),
        ({"limits": {"nvidia.com/gpu": 1, "cpu": 0}}, None, None),
        (GUARANTEED, None, {"requests": SMALL, "limits": SMALL}),
        ({"limits": SMALL}, None, {"requests": SMALL, "limits": SMALL}),
        (GUARANTEED, "requests.memory=1Gi", dict.fromkeys(GUARANTEED, SMALL | {"memory": "1Gi"})),
        (
            {"requests": {"cpu": 1}},
            None,
            {"requests": {"cpu": "50m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        ),
        (
            {"limits": {"cpu": 1}},
            "requests.memory=1Gi,limits.cpu=20m",
            {side: {"cpu": "20m", "memory": "1Gi"} for side in GUARANTEED},
        ),
    ],
)
def test_the_pod_keeps_its_qos_class(job, asked, expected):
    _, sidecar = injected(pod(main={"resources": job}), resources=asked)

    assert sidecar.get("resources") == expected


def test_pod_level_resources_cover_the_sidecar():
    assert "resources" not in injected(pod(main={"resources": GUARANTEED}, resources=GUARANTEED))[1]


@pytest.mark.parametrize(
    ("of_pod", "of_container", "settings", "user", "capabilities"),
    [
        ({"runAsUser": 1000}, {}, {"outputs": "/o"}, 1000, None),
        ({"runAsUser": 1}, {"runAsUser": 1000}, {"outputs": "/o"}, 1000, None),
        ({"runAsUser": 1000}, {}, {"outputs": "/o", "run_as_user": 2000}, 2000, None),
        ({"runAsNonRoot": True}, {}, {"outputs": "/o"}, None, None),
        ({}, {}, {}, None, None),
        ({}, {}, {"outputs": "/o"}, 0, ["DAC_OVERRIDE"]),
    ],
)
def test_the_sidecar_can_read_what_the_job_can(of_pod, of_container, settings, user, capabilities):
    manifest = pod(main={"securityContext": of_container}, securityContext=of_pod)

    context = injected(manifest, **settings)[1]["securityContext"]

    assert (context.get("runAsUser"), context["runAsNonRoot"]) == (user, user != 0)
    assert context["capabilities"].get("add") == capabilities


def test_the_kubelet_is_not_left_to_expand_a_users_text():
    assert (
        flag(injected(pod(), outputs="/o", exclude="$(HOME)$$")[1], "--exclude") == "$$(HOME)$$$$"
    )


def test_rbac_is_named_after_the_workload_and_grants_only_what_is_used():
    job = workload(
        "batch/v1", "Job", {"template": template(serviceAccountName="a")}, namespace="ml"
    )

    role, binding, result = inject(listing(job), config(monitor_spec=False))["items"]

    for each in (role, binding):
        assert (each["metadata"]["name"], each["metadata"]["namespace"]) == (
            "jobtape-job-train",
            "ml",
        )
    assert [rule["resources"] for rule in role["rules"]] == [["pods"], ["pods/log"]]
    assert binding["subjects"] == [{"kind": "ServiceAccount", "name": "a", "namespace": "ml"}]
    assert result["spec"]["template"]["spec"]["serviceAccountName"] == "a"
    assert len(inject(listing(role, binding, result), config(rbac=False))["items"]) == 1


def test_workloads_with_one_generated_name_share_one_role():
    pods = [pod(serviceAccountName=name) | {"metadata": {"generateName": "try-"}} for name in "ab"]

    _, binding, _, _ = inject(listing(*pods), config())["items"]

    assert binding["metadata"]["name"] == "jobtape-pod-try"
    assert [subject["name"] for subject in binding["subjects"]] == ["a", "b"]
