#!/bin/sh
# Written by cudaup: runs gcc @VERSION@ from wherever this folder is now, with this machine's C library
# if that has its headers, and otherwise with the one that came with the compiler.
driver='@DRIVER@'
multiarch='@MULTIARCH@'
# The last number in the file name of libstdc++: what this gcc's code needs, and what came with it.
needed='@NEEDED@'
bundled='@BUNDLED@'
# Its own linker cannot read a glibc of today, and it does not make PIE code unasked.
is_dated='@IS_DATED@'

self=$0
if [ -L "$self" ]; then self=$(readlink -f -- "$self"); fi
top=$(CDPATH='' cd -- "${self%/*}/.." && pwd -P) || exit

root=
extras=
previous=
for argument; do
    case $previous$argument in
    --sysroot=*) root=${argument#--sysroot=} ;;
    -fsanitize=*) extras=always ;;
    -fopenmp) extras=${extras:-openmp} ;;
    esac
    previous=
    if [ "$argument" = --sysroot ]; then previous=--sysroot=; fi
done

libc=
machine=0
for folder in /usr/lib /usr/lib64 "/usr/lib/$multiarch"; do
    if [ -e "$root$folder/crt1.o" ] && [ -e "$root/usr/include/features.h" ]; then libc=$folder; fi
    if [ "$extras" = openmp ] && [ -e "$folder/libgomp.so.1" ]; then extras=; fi
    for library in "$folder"/libstdc++.so.6.0.[0-9][0-9]; do
        if [ -e "$library" ]; then machine=${library##*.} machine_folder=$folder; fi
    done
done

if [ -n "$is_dated" ]; then
    set -- -fPIE "$@"
    if [ -n "$libc" ] && [ -x /usr/bin/ld ]; then set -- -B/usr/bin/ "$@"; else libc=; fi
    # It knows its system root and its own libraries only by the paths that they were built at.
    if [ -z "$libc$root" ]; then
        for folder in "$top"/*/sysroot; do set -- --sysroot="$folder" "$@"; done
    fi
    export LD_LIBRARY_PATH="$top/run/compiler${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
fi
if [ -n "$libc" ]; then
    set -- --sysroot="${root:-/}" -B"$root$libc/" -B"$top/link/shared/" "$@"
    if [ -d "$root/usr/include/$multiarch" ]; then set -- -idirafter "$root/usr/include/$multiarch" "$@"; fi
fi

# Link the machine's libstdc++ if it is new enough, since the machine's other libraries may need all
# of it. Otherwise link the one that came along, and let the program find that.
run_path=
if [ -n "$libc" ] && [ -z "$root" ] && [ "$machine" -ge "$needed" ]; then
    set -- -B"$top/machine$machine_folder/" "$@"
else
    # CMake hands this compiler's -L folders to the machine's g++, which would add no run path. So it
    # is shown the static library, and the shared one comes first by a spelling that it does not read.
    export CUDAUP_GCC_TOP="$top"
    set -- -specs="$top/run/c++.specs" -B"$top/link/static/" "$@"
    if [ "$machine" -lt "$bundled" ]; then run_path=$top/run/c++; fi
fi
if [ -n "$extras" ]; then run_path=${run_path:+$run_path:}$top/run/extras; fi

# Through specs, because a -Wl flag would make `gcc -v` or a precompiled header link.
case ${CUDAUP_RUN_PATH-} in false | 0 | no | off) run_path= ;; esac
if [ -n "$run_path" ]; then
    export CUDAUP_GCC_RUN_PATH="$run_path${LD_RUN_PATH:+:$LD_RUN_PATH}"
    set -- -specs="$top/run/path.specs" "$@"
fi
exec "$top/bin/$driver" "$@"
