import copy
import subprocess
import sys
from importlib import import_module

import pytest

from jobtape import SidecarConfig, inject, sidecar_args, sidecar_container
from jobtape_archive.errors import UsageError
from tests.support.manifests import config, pod, sidecars, workload


def test_the_arguments_begin_with_the_container_and_end_with_the_monitors():
    settings = SidecarConfig(store="s3://runs", outputs=["/outputs"])

    assert sidecar_args(settings, container_id="main") == [
        "--container-id=main",
        "--store=s3://runs",
        "--outputs=/outputs",
        "--sleep-interval=2",
        "--sync-interval=10",
        "--max-retries=3",
        "--monitor-logs",
        "--monitor-spec",
    ]


def test_a_container_alone_needs_no_volume():
    container = sidecar_container(SidecarConfig(store="s3://runs"), container_id="main")

    assert container["args"] == sidecar_args(SidecarConfig(store="s3://runs"), "main")
    assert container["image"].startswith("jobtape:0.")
    assert container["restartPolicy"] == "Always"
    assert "volumeMounts" not in container
    assert "restartPolicy" not in sidecar_container(config(sidecar="classic"), "main")
    with pytest.raises(UsageError, match="needs a volume"):
        sidecar_container(config(store="pvc://runs"), "main")


def test_only_a_workload_that_gets_no_sidecar_is_worth_a_warning(caplog):
    inject(pod(), config(outputs="/out"))
    inject(workload("argoproj.io/v1alpha1", "Workflow", {}), config())

    (warning,) = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert warning.startswith("Workflow/train: not injected.")


def test_the_input_is_neither_changed_nor_shared_with_the_result():
    manifest = pod(volumes=[{"name": "data", "emptyDir": {}}])
    before = copy.deepcopy(manifest)

    inject(manifest, config(outputs="/out", run="r"))["spec"]["volumes"][0].clear()
    inject(manifest, config(skip=True))["spec"].clear()

    assert manifest == before


@pytest.mark.parametrize("package", ["kubernetes", "kubernetes_asyncio"])
def test_a_clients_model_gives_what_its_dict_would(package):
    client = import_module(f"{package}.client")
    probe = client.V1Probe(_exec=client.V1ExecAction(command=["true"]))
    main = client.V1Container(name="main", image="x", working_dir="/w", liveness_probe=probe)
    model = client.V1Pod(
        metadata=client.V1ObjectMeta(name="train"), spec=client.V1PodSpec(containers=[main])
    )
    same = pod(main={"workingDir": "/w", "livenessProbe": {"exec": {"command": ["true"]}}})

    assert inject(model, config(outputs="out")) == inject(same, config(outputs="out"))
    assert len(sidecars(inject({**same, "spec": model.spec}, config()))) == 1
    assert model.spec.init_containers is None


@pytest.mark.parametrize("first", ["pass", "import jobtape.injection.kinds.table"])
def test_inject_is_callable_whatever_came_first_and_imports_nothing_heavy(first):
    program = f"""
{first}
import sys
from jobtape import SidecarConfig, inject
import jobtape.injection.stream
for function in (inject, jobtape.inject):
    assert function({pod()}, SidecarConfig(store="s3://runs"))["spec"]["initContainers"]
print([name for name in sys.modules if name.startswith(("kubernetes", "fsspec", "aiohttp"))])
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"[]\n"
