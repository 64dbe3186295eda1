#!/bin/sh
# Written by cudaup: this nvlink cannot read the empty archives of glibc 2.34 and later, so it is
# not given them. They have no device code.
for argument; do
    shift
    case $argument in
    -lrt | -ldl | -lpthread | -lutil | -lanl) ;;
    */librt.a | */libdl.a | */libpthread.a | */libutil.a | */libanl.a) ;;
    *) set -- "$@" "$argument" ;;
    esac
done
self=$0
if [ -L "$self" ]; then self=$(readlink -f -- "$self"); fi
exec "${self%/*}/../libexec/nvlink" "$@"
