"""Tasks and actors on Ray, each with a GPU of its own. It prints the process id of each, by name, as JSON.

Usage: ray_job.py own|ADDRESS [torch]
"""

import json
import os
import sys

import ray
from gpu_tasks import MIB, hold


@ray.remote(num_gpus=1)
def task(mib):
    hold(mib)
    return os.getpid()


@ray.remote(num_gpus=1)
class Holder:
    def hold(self, mib):
        hold(mib)
        return os.getpid()

    def leave(self):
        ray.actor.exit_actor()


@ray.remote(num_gpus=1)
class Trainer:
    """As in Ray Train, it has imported PyTorch by the time that it is told its rank."""

    def __init__(self):
        import torch

        self.torch = torch

    def train(self, rank):
        os.environ.update(RANK=str(rank), WORLD_SIZE="2")
        self.weights = self.torch.empty((rank + 1) * 64 * MIB, dtype=self.torch.uint8, device="cuda")
        return os.getpid(), self.torch.cuda.max_memory_allocated()


def run_holders():
    pids = {"task": ray.get(task.remote(50))}
    killed, kept = Holder.remote(), Holder.options(runtime_env={"env_vars": {"ROLE": "kept"}}).remote()
    pids["killed"], pids["kept"] = ray.get([killed.hold.remote(100), kept.hold.remote(300)])
    ray.kill(killed)
    leaving = Holder.remote()
    pids["leaving"] = ray.get(leaving.hold.remote(70))
    leaving.leave.remote()
    # This gets a GPU only once that actor has gone.
    pids["last task"] = ray.get(task.remote(60))
    return pids, kept


def run_trainers():
    trainers = [Trainer.remote() for _ in range(2)]
    return ray.get([trainer.train.remote(rank) for rank, trainer in enumerate(trainers)]), trainers


if __name__ == "__main__":
    if sys.argv[1] == "own":
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=2,
            object_store_memory=80 * MIB,
            include_dashboard=False,
            _node_ip_address="127.0.0.1",
        )
    else:
        ray.init(address=sys.argv[1], _node_ip_address="127.0.0.1")
    answer, still_alive = run_trainers() if sys.argv[2:] else run_holders()
    print(json.dumps(answer))
    ray.shutdown()
