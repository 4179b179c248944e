from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="swish",
    packages=["swish"],
    ext_modules=[CUDAExtension("swish._kernels", ["swish/kernels.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
