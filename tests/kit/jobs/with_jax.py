"""Takes ten steps of gradient descent in JAX, and prints its own account."""

import json

import jax
import jax.numpy as jnp


@jax.jit
def step(weights, inputs):
    return weights - 0.01 * jax.grad(lambda weights: jnp.tanh(inputs @ weights).mean())(weights)


weights, inputs = jnp.zeros((2048, 2048)), jnp.ones((512, 2048))
for _ in range(10):
    weights = step(weights, inputs)
device = jax.devices()[0]
print(json.dumps({"value": float(weights[0, 0]), "platform": device.platform, "memory": device.memory_stats()}))
