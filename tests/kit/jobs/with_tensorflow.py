"""Makes TensorFlow tensors on the GPU, and prints its allocator's own account."""

import json

import tensorflow as tf

account = {"has_gpu": bool(tf.config.list_physical_devices("GPU"))}
if account["has_gpu"]:
    with tf.device("GPU:0"):
        kept = [tf.random.uniform([16 << 20]) for _ in range(3)]
        del kept[0]
        account["is_positive"] = bool(tf.reduce_sum(kept[0]) > 0)
    account.update(tf.config.experimental.get_memory_info("GPU:0"))
print(json.dumps(account))
