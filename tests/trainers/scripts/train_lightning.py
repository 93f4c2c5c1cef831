"""Lightning, with ModelCheckpoint(save_last=True) and ckpt_path="last"."""

import lightning
import probe
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(probe.WIDTH, probe.WIDTH)

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self.layer(batch[0]), batch[1])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())

    def on_train_start(self):
        probe.resumed(self.global_step)

    def on_train_batch_start(self, batch, index):
        if self.global_step and index == 0:
            probe.saved(self.global_step)

    def on_train_batch_end(self, *_):
        probe.trained(self.global_step)


lightning.seed_everything(0)
model = Model()
# It resumes exactly only at the end of an epoch, since a plain DataLoader has no state to save.
epoch = [probe.batch(step) for step in range(probe.SAVE_EVERY)]
trainer = lightning.Trainer(
    default_root_dir="out",
    max_steps=probe.STEPS,
    callbacks=[ModelCheckpoint("out/checkpoints", save_last=True)],
    accelerator="cpu",
    enable_progress_bar=False,
)
trainer.fit(model, torch.utils.data.DataLoader(epoch, batch_size=None), ckpt_path="last")
probe.finished(model.state_dict().values())
