"""Each call in the installed headers that takes or gives back memory must be handled, or be listed with a reason."""

import os
import re
import sysconfig
from pathlib import Path

import pytest
from harness import ROOT

PACKAGES = Path(sysconfig.get_path("purelib"))
CUDA_FOLDERS = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include", PACKAGES / "nvidia/cu13/include"]
HIP_FOLDERS = [Path("/usr/include"), PACKAGES / "triton/backends/amd/include"]
BACKENDS = ROOT / "src/capture/backends"

MEMORY = r"[Aa]lloc|Free|Array\w*(Create|Destroy)|Mem\w*(Create|Destroy|Release|Retain|Map|Unmap|Import|Trim|[Rr]egister|Open|Close)|Host(Unr|R)egister|Reset|Ctx\w*(Create|Destroy|Release)|Graph(Launch|Instantiate|Upload|ExecUpdate)|ExternalMemory"  # noqa: E501
NOT_HANDLED = {
    r"^cu64|^cu(MemAlloc|MemAllocPitch|MemFree|MemAllocHost|ArrayCreate|Array3DCreate|MemHostRegister)$": "obsolete",
    r"^cu(GraphInstantiate|GraphExecUpdate|MemHostAlloc_v2|MemPeer\w+|BinaryFree|NNSetAllocator)$": "obsolete",
    r"D3D|GL|VDPAU|Graphics|ExternalMemory|Import|Ipc": "another API or process owns the memory",
    r"Graph(Add)?Mem(Alloc|Free)Node": "nodes are read when the graph is instantiated",
    r"^cuGraphLaunchWithArguments$": "has a number, but no public declaration",
    r"GraphUpload": "changes only the graph pool's size, which is read at launch",
    r"GetAllocation|AddressFree|MemPoolCreate|MemMapArrayAsync|L2Cache|GreenCtx": "takes no physical memory",
    r"^cu\w*Ctx(Create|Destroy|Release|Reset)": "seen through CUPTI's resource callbacks",
    r"^hip\w*Ctx(Create|Destroy|Release|Reset)": "HIP's contexts own no memory",
}
KINDS = [
    (
        "P",
        r"\*|hip(Stream|Array|Array_const|MipmappedArray|Deviceptr|Function|Event|Graph|GraphExec|MemPool|MemGenericAllocationHandle)_t",
    ),
    ("D", "dim3"),
    ("E", "hipExtent"),
    ("Q", "hipPitchedPtr"),
    ("Z", "size_t|long long|uint64_t"),
    ("I", ""),
]


def unexplained(declared, handled, pattern):
    assert len(declared) > 200
    wanted = {name for name in declared if re.search(pattern, name)} - handled
    return sorted(name for name in wanted if not any(re.search(excuse, name) for excuse in NOT_HANDLED))


@pytest.mark.parametrize("folder", CUDA_FOLDERS, ids=["toolkit", "wheel"])
def test_cuda(folder):
    (header,) = [*folder.glob("cupti_driver_cbid.h"), *folder.glob("../extras/CUPTI/include/cupti_driver_cbid.h")][:1]
    source = (BACKENDS / "cuda/callbacks.c").read_text()
    with_twins = re.findall(r"X\((\w+)", re.search(r"define STREAM_CALLS.*?\n\n", source, re.S)[0])
    handled = {*re.findall(r"X\((\w+)", source), *(name + "_ptsz" for name in with_twins)}
    assert unexplained(re.findall(r"TRACE_CBID_(cu\w+)", header.read_text()), handled, MEMORY) == []


@pytest.mark.parametrize("folder", HIP_FOLDERS, ids=["debian", "rocm7"])
def test_hip(folder):
    headers = [
        folder / "hip/hip_runtime_api.h",
        *folder.glob("hip/hip_ext.h"),
        *folder.glob("hip/amd_detail/*_pt_api.h"),
    ]
    text = re.sub(
        r"/\*.*?\*/|//[^\n]*|__dparm\([^)]*\)", "", "".join(header.read_text() for header in headers), flags=re.S
    )
    declared = dict(re.findall(r"^hipError_t\s+(hip\w+)\s*\(([^;{]*)\)\s*;", text, re.M))
    handled = dict(re.findall(r"X\((hip\w+), \(([^)]*)\)", (BACKENDS / "hip/calls.h").read_text()))
    assert unexplained(declared, set(handled), MEMORY + r"|Launch(?!HostFunc)|^hip(Drv)?Mem(cpy|set)") == []
    for name in declared.keys() & handled.keys():
        parameters = [part for part in declared[name].split(",") if part.strip() not in ("", "void")]
        kinds = [next(kind for kind, pattern in KINDS if re.search(pattern, part)) for part in parameters]
        assert ", ".join(kinds) == handled[name], name
