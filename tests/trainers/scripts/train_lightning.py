"""Lightning, with ModelCheckpoint(save_last=True) and ckpt_path="last"."""

import lightning
import probe
import torch
from lightning.pytorch.callbacks import ModelCheckpoint


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(probe.WIDTH, probe.WIDTH)

    def training_step(self, _):
        # Lightning does not restore a plain DataLoader's position, so the step chooses the data.
        inputs, targets = map(torch.from_numpy, probe.batch(self.global_step))
        return torch.nn.functional.mse_loss(self.layer(inputs), targets)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())

    def on_train_start(self):
        probe.resumed(self.global_step)

    def on_before_optimizer_step(self, optimizer):
        probe.trained(self.global_step + 1)

    def on_train_batch_end(self, *_):  # the callbacks have had their turn
        if self.global_step % probe.SAVE_EVERY == 0:
            probe.saved(self.global_step)


lightning.seed_everything(0)
model = Model()
saver = ModelCheckpoint("out/checkpoints", save_last=True, every_n_train_steps=probe.SAVE_EVERY)
trainer = lightning.Trainer(
    default_root_dir="out",
    max_steps=probe.STEPS,
    callbacks=[saver],
    accelerator="cpu",
    enable_progress_bar=False,
)
trainer.fit(model, torch.utils.data.DataLoader(range(1000)), ckpt_path="last")
probe.finished(model.state_dict().values())
