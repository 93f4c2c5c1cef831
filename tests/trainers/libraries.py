"""How each real library's script is started."""

import os
from pathlib import Path

from tests.support.processes import free_port

SCRIPTS = Path(__file__).with_name("scripts")
LIBRARIES = {  # by the value of --trainer
    "huggingface": "transformers",
    "lightning": "lightning",
    "torch-dcp": "torch",
    "orbax": "orbax-checkpoint",
    "deepspeed": "deepspeed",
    "tensorflow": "tensorflow-cpu",
}
_TWO_RANKS = ("torch-dcp", "deepspeed")


def python():
    return Path(os.environ["TRAINERS_PYTHON"]).absolute()


def command(trainer):
    """Return the words that train, with the outputs in ./out."""
    script = SCRIPTS / f"train_{trainer.replace('-', '_')}.py"
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    launcher = [*torchrun, f"--master-port={free_port()}"] if trainer in _TWO_RANKS else []
    return [python(), *launcher, script]


def environment(**more):
    """Return one in which the libraries use one CPU thread, and talk to nobody."""
    cache = python().parents[1] / "cache"
    return {
        **os.environ,
        "XDG_CACHE_HOME": str(cache),
        "TRITON_CACHE_DIR": str(cache),
        "TORCH_EXTENSIONS_DIR": str(cache),
        "KERAS_HOME": str(cache),
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "DO_NOT_TRACK": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "DS_ACCELERATOR": "cpu",
        "JAX_PLATFORMS": "cpu",
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "TF_NUM_INTRAOP_THREADS": "1",
        "TF_CPP_MIN_LOG_LEVEL": "2",
        **more,
    }
