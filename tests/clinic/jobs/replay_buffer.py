"""A replay buffer with no bound. The twin's fills during the first third of the run, and then drops the oldest."""

import collections
import copy
import random

import torch
from parts import FIXED, Classifier, batch, train_step


class Agent:
    def __init__(self):
        self.policy = Classifier(depth=1, classes=16)
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        self.optimizer = torch.optim.Adam(self.policy.parameters())
        self.memory = collections.deque(maxlen=20 if FIXED else None)

    def learn(self):
        states = random.choice(self.memory)
        train_step(self.policy, self.optimizer, states, self.target(states).argmax(1))


random.seed(0)
agent = Agent()
for step in range(60):
    agent.memory.append(batch()[0])
    agent.learn()
    if step % 10 == 9:
        agent.target.load_state_dict(agent.policy.state_dict())
