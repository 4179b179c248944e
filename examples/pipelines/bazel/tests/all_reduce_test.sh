#!/bin/sh
echo "all_reduce, with XLA $XLA_REVISION, on $CUDA_VISIBLE_DEVICES"
[ -n "$CUDA_VISIBLE_DEVICES" ]
