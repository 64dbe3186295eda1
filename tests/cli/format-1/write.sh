#!/usr/bin/env bash
# Usage: write.sh CUDAUP, where CUDAUP is the program of commit 8019c89. Needs a writable /srv/example.
set -euo pipefail
output=$(cd "$(dirname "$0")" && pwd)/state.tar.gz
mkdir -p /srv/example/{programs,work/{pinned,locked},mirror/nvidia,home/catalog/{releases,addons}}
cp "$1" /srv/example/programs/cudaup
cd /srv/example
for name in cuda-env cudaup-shim; do printf '\177ELF CUDAUP_HOOK_STATE cudaup\n' >programs/$name; done
export CUDAUP_HOME=$PWD/home CUDAUP_MIRROR=$PWD/mirror PATH=$PWD/programs:$PATH

mkdir -p cuda/{bin,include,lib} cudnn/include
printf '#!/bin/sh\necho stand-in\n' >cuda/bin/nvcc
chmod +x cuda/bin/nvcc
echo '#define CUDART_VERSION 12040' >cuda/include/cuda_runtime_api.h
echo library >cuda/lib/libcudart.so.12
ln -s libcudart.so.12 cuda/lib/libcudart.so
echo 8.9.7 >cudnn/include/cudnn.h

# Packs a folder, and prints its entry for a manifest.
artifact() {
    tar -czf "mirror/nvidia/$1.tar.gz" "$1"
    printf '[{ holds = [%s], source = "nvidia", path = "%s.tar.gz", checksum = "%s" }]\n' \
        "$2" "$1" "$(sha256sum <"mirror/nvidia/$1.tar.gz" | cut -c1-64)"
}
printf '[artifacts]\nlinux-x86_64 = %s\n' "$(artifact cuda '"nvcc", "cudart"')" >home/catalog/releases/12.4.1.toml
printf '[[build]]\nversion = "8.9.7"\ncuda = {}\nplatform = "linux-x86_64"\nartifacts = %s\n' \
    "$(artifact cudnn '"cudnn"')" >home/catalog/addons/cudnn.toml

cd work
cudaup install 12.4
cudaup install 12.4 --profile minimal --into image
cudaup config set stall-timeout 99
cudaup link local ../cuda
printf '12.4 # for the team\nprofile = build\ncudnn = 8.9\narch = 8.0, sm_90a\n' >pinned/.cuda-version
(cd pinned && cudaup install)
(cd locked && cudaup pin 12.4 && cudaup lock && cudaup install)
tar -C .. --owner 0 --group 0 -czf "$output" home work mirror
