#!/usr/bin/env bash
# Runs the SDK's tests on an emulated Raspberry Pi 4: a Cortex-A72 with Debian 13's Python.
#
#     tests/shipping/aarch64.sh FOLDER [PYTEST ARGUMENTS]
#
# Needs Debian 12 or later, and uv.
# Everything is downloaded into FOLDER, once, and nothing is installed on the system.
set -euo pipefail
folder=$(realpath -m "${1:?usage: $0 FOLDER [PYTEST ARGUMENTS]}")
shift
cd "$(dirname "$0")/../.."
root=$folder/arm64
python=$root/usr/bin/emulated-python

# unpack ARCHITECTURE PACKAGE...: Debian 13's packages and what they depend on, into FOLDER/ARCHITECTURE.
unpack() {
    local architecture=$1 apt=$folder/apt-$1 mirror
    shift
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    mkdir -p "$apt"/{lists,archives}/partial "$folder/$architecture"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${mirror:?apt knows no Debian mirror; run apt-get update} trixie main" >"$apt/sources.list"
    local options=(
        -qq -o Dir::State="$apt" -o Dir::State::status=/dev/null -o Dir::Cache="$apt" -o Debug::NoLocking=1
        -o Dir::Etc::SourceList="$apt/sources.list" -o Dir::Etc::SourceParts=- -o APT::Sandbox::User="$(id -un)"
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture"
    )
    # The system's hooks would clean the system's cache.
    printf '#clear APT::Update;\n' >"$apt/no-hooks.conf"
    apt-get -c "$apt/no-hooks.conf" "${options[@]}" update
    apt-get "${options[@]}" install --download-only --no-install-recommends "$@"
    for package in "$apt"/archives/*.deb; do dpkg -x "$package" "$folder/$architecture"; done
    rm -r "$apt"
}

if [[ ! -x $python ]]; then
    host=$(dpkg --print-architecture)
    unpack "$host" qemu-user # Debian 12's own crashes on importing onnxruntime
    unpack arm64 python3.13 libstdc++6
    ln -sfn usr/lib "$root/lib"
    # With itself as argv[0], this is sys.executable, so the processes that tests start are emulated too.
    printf '#!/bin/bash\nexec %q -cpu cortex-a72 -L %q -0 "$0" %q "$@"\n' \
        "$folder/$host/usr/bin/qemu-aarch64" "$root" "$root/usr/bin/python3.13" >"$python"
    chmod +x "$python"
fi

# The tests build their own cities and serve them, so they need the server's libraries too.
uv pip install --quiet --target "$root/usr/lib/python3/dist-packages" --constraint constraints.txt \
    --python-version 3.13 --python-platform aarch64-manylinux_2_36 --only-binary :all: --no-binary deckg \
    --reinstall-package deckg '.[server]' hypothesis pytest pytest-asyncio pytest-timeout pytest-xdist schemathesis

# The app's tests need a browser, and twelve emulated devices take over ten CPU minutes just to start.
(($#)) || set -- tests/sdk --ignore tests/sdk/app --ignore tests/sdk/circles/test_twelve_processes.py
unset OPENBLAS_CORETYPE # it would name a processor of the host
unset PYTHONDONTWRITEBYTECODE # nothing here comes compiled, and compiling is slow under emulation
PYTHONPYCACHEPREFIX=$folder/bytecode exec "$python" -m pytest -n auto --maxprocesses 4 --dist loadfile --timeout 1800 "$@"
