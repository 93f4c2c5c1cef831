import pytest

from jobtape_archive.format.checkpoints.naming import common_name, is_further, save_key


@pytest.mark.parametrize(
    ("name", "siblings"),
    [
        ("ckpt-2", ["ckpt-2.data-00000-of-00002", "ckpt-2.data-00001-of-00002", "ckpt-2.index"]),
        ("model.ckpt-20", ["model.ckpt-20.data-00000-of-00001", "model.ckpt-20.meta"]),
        ("cp-0005", ["cp-0005.ckpt.data-00000-of-00001", "cp-0005.ckpt.index"]),
        ("step5", ["step5-rank0.pt", "step5-rank1.pt"]),
        ("D_100.pth", ["D_100.pth", "G_100.pth"]),
        ("optim-100.pt", ["optim-100.pt", "resnet50-100-loss0.31.pt"]),
        ("model.pt", ["model.pt", "optimizer.pt", "scheduler.pt"]),
        ("last", ["last.json", "last.safetensors"]),
    ],
)
def test_the_files_of_one_save_have_one_key_and_one_name(name, siblings):
    assert len(set(map(save_key, siblings))) == 1
    assert common_name(siblings) == name


@pytest.mark.parametrize(
    "names",
    [
        ["ckpt-1.index", "ckpt-10.index"],
        ["best.pt", "last.pt", "last-v1.pt", "model.pt"],
        ["resnet50-100.pt", "resnet50-200.pt"],
        ["epoch=0-step=5.ckpt", "epoch=0-step=10.ckpt", "epoch=0-step=10-v1.ckpt"],
        ["weights.01-0.52.h5", "weights.02-0.52.h5"],
        ["a1.pt", "a2.pt"],
        ["model_ep1.pt", "model_ep2.pt"],
        ["llama-7b_it1000.pt", "llama-7b_it2000.pt"],
        ["model-0.91.pt", "model-0.92.pt"],
        ["ckpt_20261227.103001.pt", "ckpt_20261227.103002.pt"],
        ["resnet_50_e1.pth", "resnet_50_e2.pth"],
        ["fold_0_steps100.pt", "fold_0_steps200.pt", "fold_1_steps200.pt"],
        ["epoch3_200.pt", "epoch4_200.pt", "ep5_200.pt"],
        ["ckpt5.pt", "ckpt6.pt", "best-6.pt"],
    ],
)
def test_different_saves_have_different_keys(names):
    assert len(set(map(save_key, names))) == len(names)


def test_only_a_higher_step_of_the_same_series_is_further():
    assert is_further("run/step-10", "run/step-9")
    assert is_further("epoch=1-step=20.ckpt", "epoch=0-step=19.ckpt")
    assert not is_further("step-9", "step-9")
    assert not is_further("best-10", "step-9")
    assert not is_further("stage2/step-10", "stage1/last")
    assert not is_further("last-v2.ckpt", "last-v1.ckpt")
