"""Transformers' Trainer, with TensorBoard and a save on SIGTERM."""

import os

import probe
import torch
from transformers import (
    GPT2Config,
    GPT2LMHeadModel,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)
from transformers.trainer_utils import get_last_checkpoint


class Probe(TrainerCallback):
    def on_train_begin(self, args, state, control, **_):
        probe.resumed(state.global_step)

    def on_optimizer_step(self, args, state, control, **_):
        probe.trained(state.global_step + 1)

    def on_save(self, args, state, control, **_):
        probe.saved(state.global_step)


set_seed(0)
sizes = {"vocab_size": 64, "n_positions": 8, "n_embd": 32, "n_layer": 1, "n_head": 2}
model = GPT2LMHeadModel(GPT2Config(**sizes, bos_token_id=0, eos_token_id=0))
texts = [{"input_ids": ids, "labels": ids} for ids in torch.randint(64, (400, 8))]
arguments = TrainingArguments(
    output_dir="out",
    max_steps=probe.STEPS,
    save_steps=probe.SAVE_EVERY,
    save_total_limit=2,
    logging_steps=1,
    report_to="tensorboard",
    enable_jit_checkpoint=True,
    use_cpu=True,
    disable_tqdm=True,
)
trainer = Trainer(model, arguments, train_dataset=texts, callbacks=[Probe()])
trainer.train(resume_from_checkpoint=get_last_checkpoint("out") if os.path.isdir("out") else None)
probe.finished(model.state_dict().values())
