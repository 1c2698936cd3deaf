"""Makes the wheel carry what `make install` installs: the command and the library, beside the package."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from setuptools import Command, Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel

# `make dist` names a tree that it has built already, with the command's libraries inside.
PORTABLE_TREE = os.environ.get("MEMPROF_PORTABLE_TREE")


def spare_cuda_headers() -> str:
    """Those that pip installed for this build, or "" if it was told to install nothing."""
    folders = (Path(entry, "nvidia/cu13/include") for entry in sys.path)
    return next((str(folder) for folder in folders if (folder / "cupti.h").exists()), "")


class InstallWithMake(Command):
    def initialize_options(self) -> None:
        self.install_dir = ""

    def finalize_options(self) -> None:
        self.install_dir = str(self.get_finalized_command("install").install_data)

    def get_outputs(self) -> list[str]:
        return []

    def run(self) -> None:
        prefix = Path(self.install_dir).resolve()
        if PORTABLE_TREE:
            shutil.copytree(PORTABLE_TREE, prefix, dirs_exist_ok=True)
        else:
            settings = [f"PREFIX={prefix}", "DESTDIR=", f"SPARE_CUDA_HEADERS={spare_cuda_headers()}"]
            subprocess.run(["make", f"-j{os.cpu_count()}", "install", *settings], check=True)
        # A wheel cannot hold a link, and a second copy would be a second recorder. The linker takes this in its place.
        (prefix / "lib/libmemprof.so").unlink()
        (prefix / "lib/libmemprof.so").write_text("INPUT(libmemprof.so.0)\n")


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", "manylinux_2_28_x86_64" if PORTABLE_TREE else sysconfig.get_platform().replace("-", "_")


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True

    def has_data_files(self) -> bool:
        return True


setup(distclass=NativeDistribution, cmdclass={"install_data": InstallWithMake, "bdist_wheel": WheelForAnyPython})
