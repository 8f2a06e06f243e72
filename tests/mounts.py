"""Small file systems that only one command sees. Mounting them needs root."""

import subprocess

import pytest
from conftest import PROGRAM, launcher, run

SCRIPT = """
folder=$1 size=$2; shift 2
mkdir -p before after && mount -t tmpfs -o "size=$size" tmpfs "$folder" && cp -r before/. "$folder" || exit 98
"$@"; status=$?
cp -r "$folder/." after; exit $status
"""


def can_mount():
    probe = ["sh", "-c", "unshare --mount mount -t tmpfs tmpfs /tmp"]
    return subprocess.run(probe, capture_output=True).returncode == 0


needs_mounts = pytest.mark.skipif(not can_mount(), reason="needs root, for a private mount namespace")


def run_with_mount(folder, size, arguments, ranks=1, **options):
    """Runs mpjoin with `folder` of that size. It is filled from before/, and at last copied to after/."""
    job = [*launcher(ranks), PROGRAM, *arguments.split()]
    return run(["unshare", "--mount", "sh", "-c", SCRIPT, "sh", folder, size, *job], **options)
