"""Makes an installed tree run on any machine with glibc 2.28, by putting the command's libraries and fonts inside it.

Usage: bundle.py PREFIX ENVIRONMENT, where ENVIRONMENT is the conda environment that the tree was built in.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Every machine has these.
SYSTEM_LIBRARIES = {
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libgcc_s.so.1",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libstdc++.so.6",
    "libz.so.1",
}
FONTS = ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf"]
LINKED_IN = ["libarchive.a"]
# A package whose licence is in another that was built from the same source.
LICENCE_IS_IN = {"libfreetype6": "freetype"}
# SQLite's authors have put it in the public domain, under this name.
NEEDS_NO_TEXT = "blessing"


@dataclass
class Package:
    name: str
    version: str
    build: str
    licence: str
    files: set[str]
    info: Path


class Environment:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.packages: dict[str, Package] = {}
        for path in self.folder.glob("conda-meta/*.json"):
            record = json.loads(path.read_text())
            self.packages[record["name"]] = Package(
                name=record["name"],
                version=record["version"],
                build=record["build"],
                licence=record.get("license", ""),
                files=set(record["files"]),
                info=Path(record["extracted_package_dir"], "info"),
            )

    def owner_of(self, path: Path) -> Package:
        relative = str(path.resolve().relative_to(self.folder))
        return next(package for package in self.packages.values() if relative in package.files)

    def patchelf(self, *words: str | Path) -> str:
        return subprocess.run(
            [self.folder / "bin/patchelf", *words], check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def needs_of(self, binary: Path) -> list[str]:
        return [name for name in self.patchelf("--print-needed", binary).split() if name not in SYSTEM_LIBRARIES]


def private_name(library: str) -> str:
    """A name of our own, so that no other copy is taken for ours, nor ours for another."""
    return library.replace(".so", "-memprof.so", 1)


def bring_libraries(environment: Environment, binary: Path, folder: Path, search_path: str) -> list[Path]:
    """Copies all that `binary` needs into `folder`, and points it there. Gives the originals of those copied."""
    originals = []
    for name in environment.needs_of(binary):
        environment.patchelf("--replace-needed", name, private_name(name), binary)
        copy = folder / private_name(name)
        if not copy.exists():
            original = environment.folder / "lib" / name
            shutil.copyfile(original, copy)
            environment.patchelf("--set-soname", copy.name, copy)
            originals += [original, *bring_libraries(environment, copy, folder, "$ORIGIN")]
    environment.patchelf("--set-rpath", search_path, binary)
    return originals


def bring_fonts(environment: Environment, folder: Path) -> list[Path]:
    originals = [environment.folder / "fonts" / name for name in FONTS]
    for original in originals:
        shutil.copyfile(original, folder / original.name)
    return originals


def bring_licences(environment: Environment, originals: list[Path], folder: Path) -> None:
    names = sorted({environment.owner_of(path).name for path in originals})
    lines = [
        "The memprof command carries these packages in lib/memprof, as conda-forge built them, with only their file",
        "names and search paths changed. You may replace any with a build of your own. Each one's licence is in the",
        "folder of its name, and conda-forge's recipe for the build below names its exact source.",
        "libarchive alone is not in lib/memprof, but linked into the command.",
        "",
    ]
    folder.mkdir(parents=True)
    for package in (environment.packages[name] for name in names):
        texts = environment.packages[LICENCE_IS_IN.get(package.name, package.name)].info / "licenses"
        if texts.is_dir():
            shutil.copytree(texts, folder / package.name)
        elif package.licence != NEEDS_NO_TEXT:
            sys.exit(f"bundle.py: {texts} is missing; delete {environment.folder} and run `make dist` again")
        lines.append(f"{package.name} {package.version} ({package.build}): {package.licence}")
    (folder / "README").write_text("\n".join(lines) + "\n")


def main(prefix: Path, environment: Environment) -> None:
    private = prefix / "lib/memprof"
    private.mkdir()
    originals = bring_libraries(environment, prefix / "bin/memprof", private, "$ORIGIN/../lib/memprof")
    originals += bring_fonts(environment, private)
    originals += [environment.folder / "lib" / name for name in LINKED_IN]
    bring_licences(environment, originals, prefix / "share/doc/memprof/licenses")

    recorder = prefix / "lib/libmemprof.so.0"
    if environment.needs_of(recorder):
        sys.exit(f"bundle.py: the recorder would bring {environment.needs_of(recorder)} into the user's process")
    environment.patchelf("--remove-rpath", recorder)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Environment(Path(sys.argv[2])))
