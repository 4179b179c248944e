"""Default images. Each has a toolkit and Python."""

CUDA_VERSION = "13.0"
CUDA = "pytorch/pytorch:2.9.1-cuda13.0-cudnn9-devel"
# RunPod's own images start sshd.
CUDA_ON_RUNPOD = "runpod/pytorch:1.0.2-cu1300-torch280-ubuntu2404"
ROCM = "rocm/dev-ubuntu-24.04:7.0-complete"
