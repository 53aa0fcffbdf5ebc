#!/usr/bin/env bash
# Leaves the cann_bench wheel in dist/. Usage: bash build.sh [--soc=ascend910b|ascend910_93|ascend950]
set -euo pipefail
cd "$(dirname "$0")"

soc=""
for argument in "$@"; do
    case "$argument" in
        --soc=*) soc="${argument#--soc=}" ;;
        *) echo "build.sh takes only --soc=CHIP, not '$argument'" >&2 && exit 2 ;;
    esac
done
if [ -z "$soc" ] && ! soc="$(python3 -c 'import torch, torch_npu; print(torch.npu.get_device_name(0))')"; then
    echo "found no NPU, so name the chip: bash build.sh --soc=ascend910b" >&2 && exit 2
fi
case "${soc,,}" in
    *ascend910b* | *ascend910_93*) export NPU_ARCH=dav-2201 ;;
    *ascend950*) export NPU_ARCH=dav-3510 ;;
    *) echo "there are no kernels for '$soc'" >&2 && exit 2 ;;
esac

# A submission carries generated/, so the machine that builds it needs no opgen.
if [ ! -d generated ]; then
    python3 -m opgen generate
fi
rm -rf dist
NPU_BUILD_DIR="$PWD/build/wheel-$NPU_ARCH" \
    python3 -m pip wheel --no-build-isolation --no-deps --no-index --wheel-dir dist ./generated
