"""A LightningModule collects its steps' outputs, and never clears them. The twin does, at each epoch's end."""

import lightning
import torch
from parts import FIXED, Classifier, batch, lightning_trainer
from torch.nn import functional


class Task(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = Classifier(depth=2)
        self.step_outputs = []

    def training_step(self, rows):
        inputs, labels = batch(rows)
        logits = self.net(inputs)
        self.step_outputs.append(logits.detach())
        return functional.cross_entropy(logits, labels)

    def validation_step(self, rows):
        self.net(batch(rows)[0])

    def on_train_epoch_end(self):
        print(sum(each.mean().item() for each in self.step_outputs[-8:]))
        if FIXED:
            self.step_outputs.clear()

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


training, validation = (torch.utils.data.DataLoader([1024] * count, batch_size=None) for count in (8, 2))
lightning_trainer(max_epochs=4, num_sanity_val_steps=0).fit(Task(), training, validation)
