#!/bin/sh
echo "reduce, with XLA $XLA_REVISION, on ${CUDA_VISIBLE_DEVICES:-no GPU}"
case ${CUDA_VISIBLE_DEVICES-} in *,*) exit 1 ;; esac
