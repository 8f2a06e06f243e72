"""Several hosts on one machine, and a real Slurm on them.

A head and its nodes each have their own network, host name, /dev/shm and /run/local, and share the other
files. All stand in one private process namespace, which ends with the test run however that ends.
"""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import MPICH, MPIEXEC, finish, run, start, write
from tripwire import wait_for

SUBNET = "10.201.0"
NODES = ["node1", "node2", "node3"]
CPUS = 2  # of a node, as Slurm is told
ADDRESSES = {**{node: f"{SUBNET}.{i}" for i, node in enumerate(NODES, 1)}, "head": f"{SUBNET}.100"}
LOCAL_DISK = "/run/local"
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"

# The first process reaps orphans, and lives as long as its standard input.
HEAD = """
mount -t tmpfs -o mode=755 none /run
mount --bind "$1" /etc/hosts
hostname head
mkdir {local} /run/nodes
ip link set lo up
ip link add switch type bridge
ip address add {address}/24 dev switch
ip link set switch up
echo ready
read -r
"""

NODE = """
hostname {node}
mount -t tmpfs none /dev/shm
mount -t tmpfs none {local}
ip link add eth0 type veth peer name {node} netns 1
ip address add {address}/24 dev eth0
ip link set eth0 up
ip link set lo up
nsenter -t 1 -n ip link set {node} master switch up
sleep infinity >/dev/null 2>&1 &
echo $! >/run/nodes/{node}
"""

# What ssh is to a real cluster.
REMOTE_SHELL = """#!/bin/sh
node=$1
shift
exec nsenter -t "$(cat "/run/nodes/$node")" -n -u -m sh -c "$*"
"""

SLURM_CONF = """
ClusterName=tests
SlurmctldHost=head
SlurmUser=root
StateSaveLocation=/run/slurm
SlurmdSpoolDir={local}/slurmd
TmpFS={local}
SlurmdPidFile={local}/slurmd.pid
SlurmctldLogFile={folder}/head.log
SlurmdLogFile={folder}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
KillWait=2
NodeName={nodes} CPUs={cpus}
PartitionName=all Nodes=ALL Default=YES
"""


def require(*programs):
    if os.geteuid():
        pytest.skip("making network namespaces needs root")
    if MPICH:
        pytest.skip("the nodes are set up for Open MPI")
    for program in "unshare", "nsenter", "ip", *programs:
        if not shutil.which(program, path=PATH):
            pytest.skip(f"{program} is not installed")
    if run(["unshare", "--net", "--mount", "--pid", "--fork", "true"], status=None).status:
        pytest.skip("this root may not make namespaces")


class Cluster:
    """A context manager. Its files and logs go to `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.env = {"PATH": PATH, "SLURM_CONF": folder / "slurm.conf"}
        self.env["OMPI_MCA_rtc"] = "^hwloc"  # its shared map of the hardware expects one daemon per machine
        self.remote_shell = write(folder / "remote-shell", REMOTE_SHELL)
        self.remote_shell.chmod(0o755)

    def __enter__(self):
        require()
        names = {"localhost": "127.0.0.1", **ADDRESSES}
        hosts = write(self.folder / "hosts", "".join(f"{names[name]} {name}\n" for name in names))
        script = HEAD.format(local=LOCAL_DISK, address=ADDRESSES["head"])
        private = "unshare --net --uts --mount --ipc --pid --fork --kill-child --mount-proc".split()
        self.head = start([*private, "bash", "-ec", script, "-", hosts], env=self.env, stdin=subprocess.PIPE)
        assert self.head.stdout.readline() == b"ready\n", self.head.stderr.read()
        for node in NODES:
            script = NODE.format(node=node, local=LOCAL_DISK, address=ADDRESSES[node])
            self.run(["unshare", "--net", "--uts", "--mount", "sh", "-ec", script])
        return self

    def __exit__(self, *_):
        finish(self.head, status=None)

    def start(self, command, env=None):
        """Starts a command on the head, in the current directory."""
        spaces = {"net": "net", "uts": "uts", "mount": "mnt", "ipc": "ipc", "pid": "pid_for_children"}
        enter = [f"--{option}=/proc/{self.head.pid}/ns/{name}" for option, name in spaces.items()]
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        return start(["nsenter", *enter, "env", "-C", Path.cwd(), *settings, *command], env=self.env)

    def run(self, command, status=0, env=None):
        return finish(self.start(command, env), status)

    def on(self, node, line):
        return self.run([self.remote_shell, node, line]).out

    def mpirun(self, command, ranks=(2, 2, 2), env=None, status=0):
        """Runs so many ranks on each node. They reach the other nodes by TCP alone."""
        hosts = ",".join(f"{node}:{count}" for node, count in zip(NODES, ranks))
        how = ["-H", hosts, "--mca", "pml", "ob1", "--mca", "btl", "self,vader,tcp"]
        how += ["--mca", "plm_rsh_agent", self.remote_shell, "--mca", "plm_rsh_no_tree_spawn", 1]
        settings = [f"{name}={value}" for name, value in (env or {}).items()]
        return self.run([MPIEXEC, *how, "-n", sum(ranks), "env", *settings, *shlex.split(command)], status)

    def start_slurm(self):
        require("munged", "slurmctld", "slurmd", "sbatch")
        values = {"local": LOCAL_DISK, "folder": self.folder, "nodes": ",".join(NODES), "cpus": CPUS}
        write(self.env["SLURM_CONF"], SLURM_CONF.format(**values))
        files = " ".join(f"--{kind}-file=/run/munge/{kind}" for kind in ("key", "log", "pid", "seed"))
        munge = f"mkdir /run/munge /run/slurm; mungekey --keyfile=/run/munge/key; munged --force {files}"
        self.run(["sh", "-ec", f"{munge}; slurmctld"])
        for node in NODES:
            self.on(node, f"mkdir {LOCAL_DISK}/slurmd && slurmd")
        idle = ["idle"] * len(NODES)
        wait_for(lambda: self.run("sinfo -hN -o %t".split(), None).out.split() == idle, "Slurm's nodes")
