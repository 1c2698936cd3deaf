"""A Lightning job whose batch is too large, and whose user has tried expandable segments. The twin's is smaller."""

import lightning
import torch
from parts import FIXED, Classifier, batch, lightning_trainer
from torch.nn import functional

torch._C._accelerator_setAllocatorSettings("expandable_segments:True")


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = Classifier(depth=16)

    def training_step(self, rows):
        inputs, labels = batch(rows)
        return functional.cross_entropy(self.net(inputs), labels)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


sizes = [2048 if FIXED else 16384] * 6
lightning_trainer(max_epochs=1).fit(Task(), torch.utils.data.DataLoader(sizes, batch_size=None))
