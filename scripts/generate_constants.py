"""Copies constants, layouts and prototypes from the C headers into the viewer and the Python package.

Usage: generate_constants.py [--check] COMPILER [FLAG...]

The compiler gives every value, so an enum may be written in any way that C allows. With --check, nothing is written,
and the status is 1 if a file is stale.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HEADERS = [
    "memprof.h",
    "base/kinds.h",
    "format/launch.h",
    "format/request.h",
    "render/charts/lanes.h",
    "render/charts/palette.h",
    "render/page/payload_format.h",
]
VIEWER_ENUMS = ["event_kind", "memory_flag", "span_kind", "column_flag", "frame_display"]
VIEWER_NUMBERS = ["MAX_BANDS", "HIDDEN_SPAN", "FOLDED_HEIGHT_PERCENT"]
VIEWER_COLORS = ["COLOR_INK", "COLOR_OUTLINE", "COLOR_COPY", "COLOR_FILL"]
# The page's light theme is the charts' palette.
STYLE_COLORS = ["COLOR_PANEL", "COLOR_GRID", "COLOR_INK", "COLOR_MUTED", "COLOR_ALERT", "COLOR_KERNEL", "COLOR_RANGE"]
PACKAGE_TEXTS = ["LAUNCH_LIBRARY", "LAUNCH_RUN_FOLDER"]
PACKAGE_STRUCTS = ["memprof_options", "memprof_usage"]
CTYPES = {
    "void": "None",
    "int": "ctypes.c_int",
    "size_t": "ctypes.c_size_t",
    "int64_t": "ctypes.c_int64",
    "uint64_t": "ctypes.c_uint64",
    "const char *": "ctypes.c_char_p",
}
NOTICE = "Written by `make generate` from the C headers. Do not edit."
END_NOTICE = "End of what is generated."


class Headers:
    """Asks the compiler about the headers."""

    def __init__(self, compiler: list[str]) -> None:
        self._compiler = [*compiler, "-x", "c", "-"]
        self._includes = "".join(f'#include "{name}"\n' for name in HEADERS)
        self._source = subprocess.check_output([*self._compiler, "-E", "-P"], input=self._includes, text=True)

    def _print(self, names: list[str], conversion: str, cast: str) -> dict[str, str]:
        calls = "".join(f'printf("{conversion}\\n", ({cast}){name});' for name in names)
        program = f"{self._includes}#include <stdio.h>\nint main(void) {{ {calls} }}\n"
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([*self._compiler, "-o", f"{folder}/print"], input=program, text=True, check=True)
            lines = subprocess.check_output([f"{folder}/print"], text=True).splitlines()
        return dict(zip(names, lines, strict=True))

    def numbers(self, names: list[str]) -> dict[str, str]:
        return self._print(names, "%lld", "long long")

    def colors(self, names: list[str]) -> dict[str, str]:
        return self._print(names, "#%06x", "unsigned")

    def texts(self, names: list[str]) -> dict[str, str]:
        return self._print(names, "%s", "const char *")

    def _body(self, kind: str, name: str) -> str:
        found = re.search(rf"\b{kind} {name} \{{(.*?)\}};", self._source, re.DOTALL)
        if not found:
            sys.exit(f"generate_constants: `{kind} {name}` is in none of: {', '.join(HEADERS)}")
        return found[1]

    def enum_names(self, name: str) -> list[str]:
        return re.findall(r"(?:^|,)\s*(\w+)", self._body("enum", name))

    def members(self, name: str) -> list[tuple[str, str]]:
        """The type and name of each member of a struct."""
        found = []
        for declaration in self._body("struct", name).split(";")[:-1]:
            first, *others = declaration.split(",")
            c_type, member = split_declaration(first)
            found += [(c_type, each.strip()) for each in (member, *others)]
        return found

    def prototypes(self) -> dict[str, list[str]]:
        """For each function of the public header, the type of its result and then those of its parameters."""
        found = {}
        pattern = r"^(?:__attribute__\S* )?([\w *]+?) ?(memprof_\w+)\((.*?)\);"
        for result, name, parameters in re.findall(pattern, self._source, re.MULTILINE | re.DOTALL):
            declarations = [] if parameters == "void" else parameters.split(",")
            found[name] = [result, *(split_declaration(each)[0] for each in declarations)]
        return found


def split_declaration(text: str) -> tuple[str, str]:
    """`const char *name` gives `const char *` and `name`."""
    name = re.findall(r"\w+", text)[-1]
    return text.strip().removesuffix(name).strip(), name


def ctype(c_type: str) -> str:
    if c_type not in CTYPES and c_type.endswith("*"):
        return "ctypes.c_void_p"
    return CTYPES[c_type]


def python_enum(headers: Headers, title: str, name: str, prefix: str) -> str:
    values = headers.numbers(headers.enum_names(name))
    members = "".join(f"    {member.removeprefix(prefix)} = {value}\n" for member, value in values.items())
    return f"class {title}:\n{members}"


def python_struct(headers: Headers, name: str) -> str:
    fields = "".join(f'        ("{member}", {ctype(c_type)}),\n' for c_type, member in headers.members(name))
    return f"class {name.title().replace('_', '')}(ctypes.Structure):\n    _fields_ = (\n{fields}    )\n"


def viewer_constants(headers: Headers) -> str:
    names = [member for name in VIEWER_ENUMS for member in headers.enum_names(name)] + VIEWER_NUMBERS
    lines = [f"// {NOTICE}"]
    lines += [f"export const {name} = {value};" for name, value in headers.numbers(names).items()]
    lines += [f'export const {name} = "{value}";' for name, value in headers.colors(VIEWER_COLORS).items()]
    return "\n".join(lines) + "\n"


def with_light_colors(headers: Headers, style: str) -> str:
    for name, color in headers.colors(STYLE_COLORS).items():
        variable = name.removeprefix("COLOR_").lower()
        style, count = re.subn(rf"(--{variable}: var\(--light, )#\w+", rf"\g<1>{color}", style)
        if count != 1:
            sys.exit(f"generate_constants: page.css must define --{variable} once, as var(--light, COLOR) ...")
    return style


def package_interface(headers: Headers) -> str:
    texts = "".join(f'{name} = "{text}"\n' for name, text in headers.texts(PACKAGE_TEXTS).items())
    rows = "".join(f'    "{name}": [{", ".join(map(ctype, types))}],\n' for name, types in headers.prototypes().items())
    parts = [
        f'"""{NOTICE}"""\n\nimport ctypes\nimport enum\nfrom typing import Any\n\n{texts}',
        python_enum(headers, "ErrorCode(enum.IntEnum)", "memprof_error", "MEMPROF_ERROR_"),
        python_enum(headers, "Flag(enum.IntFlag)", "memprof_flag", "MEMPROF_"),
        *(python_struct(headers, name) for name in PACKAGE_STRUCTS),
        f"# The type of the result, then those of the parameters.\nPROTOTYPES: dict[str, list[Any]] = {{\n{rows}}}\n",
    ]
    return "\n\n".join(parts)


def with_agent_constants(headers: Headers, agent: str) -> str:
    """The agent runs as a lone module, so its constants are written into it."""
    types = ", ".join(map(ctype, headers.prototypes()["memprof_add_operator"]))
    switches = python_enum(headers, "Switch(enum.IntFlag)", "trace_switch", "TRACE_")
    start, end = agent.index(f"# {NOTICE}"), agent.index(f"# {END_NOTICE}")
    return f"{agent[:start]}# {NOTICE}\nAddOperator = ctypes.PYFUNCTYPE({types})\n\n\n{switches}\n\n{agent[end:]}"


def main(arguments: list[str]) -> int:
    only_checks = arguments[0] == "--check"
    headers = Headers(arguments[1:] if only_checks else arguments)
    style, agent = Path("render/viewer/page.css"), Path("src/python/memprof/_operators.py")
    wanted = {
        Path("render/viewer/generated/constants.js"): viewer_constants(headers),
        style: with_light_colors(headers, style.read_text()),
        Path("src/python/memprof/_interface.py"): package_interface(headers),
        agent: with_agent_constants(headers, agent.read_text()),
    }
    stale = [path for path, text in wanted.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        if only_checks:
            print(f"{path} disagrees with the C headers; run `make generate`", file=sys.stderr)
        else:
            path.write_text(wanted[path])
    return 1 if stale and only_checks else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
