"""A GAN's critic joins after 20 steps, and from then on every fake batch is pooled. The twin's pool holds four."""

import torch
from parts import FIXED, Classifier, batch

generator, critic = Classifier(depth=1, classes=512), Classifier(depth=1, classes=1)
generator_optimizer, critic_optimizer = (torch.optim.Adam(each.parameters()) for each in (generator, critic))
pool = []


def step(is_adversarial):
    fake = generator(batch()[0])
    loss = -critic(fake).mean() if is_adversarial else fake.square().mean()
    loss.backward()
    generator_optimizer.step()
    generator_optimizer.zero_grad()
    if is_adversarial:
        pool.append(fake.detach())
        if FIXED:
            del pool[:-4]
        critic_optimizer.zero_grad()
        critic(pool[-1]).mean().backward()
        critic_optimizer.step()
        critic_optimizer.zero_grad()


for number in range(45):
    step(number >= 20)
