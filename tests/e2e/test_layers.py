"""Each folder includes only what docs/architecture.md says that it may."""

import re

from harness import ROOT


def allowed():
    rows = re.findall(r"^\| `((?:src|render)[\w/]*)/` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {folder: re.findall(r"`([\w/.]+)`", uses) for folder, uses in rows}


def test_includes_follow_the_table():
    table, checked = allowed(), 0
    for source in [*(ROOT / "src").rglob("*.[ch]"), *(ROOT / "render").rglob("*.[ch]")]:
        path = str(source.relative_to(ROOT))
        folder = max((folder for folder in table if path.startswith(folder + "/")), key=len)
        for header in re.findall(r'#include "(.*)"', source.read_text()):
            assert header.startswith(("base/", folder.removeprefix("src/"), *table[folder])), (
                f"{path} includes {header}"
            )
            checked += 1
    assert checked > 100
