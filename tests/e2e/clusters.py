"""A real one-node Slurm, and the settings of a real Ray, on a private network that has only a loopback device."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

from harness import ROOT, SIMULATED, TOOLS, environment, run

SLURM = TOOLS / "slurm"

# The first process of the sandbox reaps its orphans, and ends when the test closes its input, or dies.
FIRST_PROCESS = """
import signal, subprocess, sys
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
# With 127.0.0.1 alone, getaddrinfo takes a machine to have no IPv4.
subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print("ready", flush=True)
sys.stdin.read()
"""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


class Sandbox:
    """Namespaces for the network and for processes. srun and parts of Ray listen on every address that they find, and
    here they find only loopback. When the first process ends, the kernel ends all the others."""

    def __init__(self, env=None):
        self.env = SIMULATED | {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"} | (env or {})
        is_root = os.geteuid() == 0
        namespaces = ["--net", "--pid", "--fork", "--mount-proc", *([] if is_root else ["--map-root-user"])]
        self.holder = subprocess.Popen(
            ["unshare", *namespaces, sys.executable, "-IS", "-c", FIRST_PROCESS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(self.env),
        )
        assert self.holder.stdout.readline() == b"ready\n", "this system does not let us make namespaces"
        own = f"/proc/{self.holder.pid}/ns"
        self.enter = ["nsenter", f"--net={own}/net", f"--pid={own}/pid_for_children", f"--mount={own}/mnt"]
        if not is_root:
            self.enter += [f"--user={own}/user", "--preserve-credentials"]
        self.started = []

    def words(self, words):
        return [*self.enter, f"--wd={Path.cwd()}", *map(str, words)]

    def run(self, *words, env=None, **options):
        return run(*self.words(words), env=self.env | (env or {}), **options)

    def start(self, *words, log, env=None):
        with open(log, "w") as output:
            process = subprocess.Popen(
                self.words(words),
                env=environment(self.env | (env or {})),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.started.append(process)
        return process

    def devices(self):
        return [line.split()[0] for line in self.run("ip", "-brief", "link", "show", "up").stdout.splitlines()]

    def listeners(self):
        """The addresses at which something listens, without their ports."""
        return {line.split()[4].rpartition(":")[0] for line in self.run("ss", "-Hlntu").stdout.splitlines()}

    def wait_for_keepers(self):
        """`memprof record` leaves one behind to write the snapshots of processes that outlive the program."""
        wait_until(lambda: "memprof-keeper" not in self.run("sh", "-c", "cat /proc/*/comm", status=None).stdout)

    def close(self):
        self.holder.communicate()
        for process in self.started:
            process.wait()


SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
PlugStackConfig=/dev/null
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/node
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdLogFile={folder}/steps.log
ProctrackType=proctrack/{tracking}
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait={kill_wait}
NodeName={host} NodeAddr=127.0.0.1 CPUs=32
PartitionName=all Nodes={host} Default=YES
"""


class Slurm(Sandbox):
    """Its configuration, key, state and logs are in `folder`. `tracking` is how it finds a job's processes."""

    KILL_WAIT_SECONDS = 10

    def __init__(self, folder, tracking):
        (plugins,) = SLURM.glob("usr/lib/*/slurm-wlm")
        super().__init__(
            {
                "SLURM_CONF": folder / "slurm.conf",
                "PATH": f"{SLURM}/usr/bin:{SLURM}/usr/sbin:{os.environ['PATH']}:/usr/sbin:/sbin",
                "LD_LIBRARY_PATH": f"{SIMULATED['LD_LIBRARY_PATH']}:{plugins}:{plugins.parent}",
            }
        )
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            SLURM_CONF.format(
                host=host, folder=folder, plugins=plugins, tracking=tracking, kill_wait=self.KILL_WAIT_SECONDS
            )
        )
        for name in "state", "node":
            (folder / name).mkdir()
        self.run("mungekey", "--create", f"--keyfile={folder}/munge.key")
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        self.start("munged", "-F", "--force", f"--socket={folder}/munge.socket", *files, log=folder / "munged.log")
        wait_until((folder / "munge.socket").exists)
        self.start("slurmctld-wlm", "-D", log=folder / "slurmctld.log")
        wait_until(lambda: self.listeners())
        self.start("slurmd-wlm", "-D", "-d", SLURM / "usr/sbin/slurmstepd-wlm", log=folder / "slurmd.log")
        wait_until(lambda: self.run("sinfo", "-h", "--format=%t").stdout.strip() == "idle")

    def submit(self, script, *flags):
        """Gives the job's number. Its output goes to job.log."""
        Path("job.sh").write_text(f"#!/bin/sh\n{script}\n")
        return self.run("sbatch", "--parsable", "--output=job.log", *flags, "job.sh").stdout.strip()

    def wait_for(self, job):
        """Gives the state in which the job ended."""

        def state():
            return self.run("squeue", "-h", "--states=all", f"--jobs={job}", "--format=%T").stdout.strip()

        wait_until(lambda: state() not in ("PENDING", "RUNNING", "COMPLETING"))
        return state()


RAY_PACKAGES = TOOLS / "ray/lib/python{}.{}/site-packages".format(*sys.version_info)


def ray_settings(home):
    """Ray calls other hosts even with its usage statistics off, unless each of these is set."""
    # Without this file, it asks three clouds' metadata servers where it is running.
    (home / "ray_bootstrap_config.yaml").write_text("min_workers: 0\n")
    return {
        "HOME": home,
        "RAY_USAGE_STATS_ENABLED": 0,
        # `ray start` reports that the statistics are off. Its HTTP library refuses this address, and opens no socket.
        "RAY_USAGE_STATS_REPORT_URL": "nowhere",
        # Despite its name, this holds on Linux too. Ray then takes loopback for its address, and does not find one by
        # way of a public DNS server.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,
        "RAY_TMPDIR": home,
        "PYTHONPATH": f"{RAY_PACKAGES}:{ROOT}/tests/programs",
        "PYTHONDONTWRITEBYTECODE": 1,
    }
