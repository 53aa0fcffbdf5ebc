"""A script that loads libascendcl and describes device 0, in a process that may hang or crash."""

import ctypes
import json
import sys
from pathlib import Path

_VECTOR_CORE_NUM = 201  # an aclrtDevAttr


def describe(library: str) -> dict[str, str | int]:
    acl = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    acl.aclGetRecentErrMsg.restype = acl.aclrtGetSocName.restype = ctypes.c_char_p

    def call(name: str, *arguments: object) -> None:
        if status := getattr(acl, name)(*arguments):
            why = (acl.aclGetRecentErrMsg() or b"").decode(errors="replace")
            raise OSError(f"{name} failed with {status}. {why}")

    devices, cores = ctypes.c_uint32(), ctypes.c_int64()
    call("aclInit", None)
    call("aclrtGetDeviceCount", ctypes.byref(devices))
    if devices.value == 0:
        raise OSError("aclrtGetDeviceCount finds no device")
    call("aclrtSetDevice", 0)
    model = (acl.aclrtGetSocName() or b"unknown").decode(errors="replace")
    acl.aclrtGetDeviceInfo(0, _VECTOR_CORE_NUM, ctypes.byref(cores))  # which leaves 0 where it fails
    acl.aclrtResetDevice(0)
    acl.aclFinalize()
    return {"model": model, "vector_cores": cores.value}


if __name__ == "__main__":
    try:
        Path(sys.argv[2]).write_text(json.dumps(describe(sys.argv[1])), encoding="utf-8")
    except (OSError, AttributeError) as error:
        sys.exit(str(error))
