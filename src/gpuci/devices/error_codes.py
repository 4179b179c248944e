"""Who is to blame for a GPU error, by its number. The names are those of cudaError_t."""

OF_VERSIONS = {
    35: "InsufficientDriver",
    36: "CallRequiresNewerDriver",
    222: "UnsupportedPtxVersion",
    803: "SystemDriverMismatch",
    804: "CompatNotSupportedOnDevice",
}
# These are the target's fault, even if a fresh process can use the GPU.
OF_THE_TARGET = OF_VERSIONS | {
    209: "NoKernelImageForDevice",
    214: "ECCUncorrectable",
    220: "NvlinkUncorrectable",
    221: "JitCompilerNotFound",
}
# Errors that a wrong size, grid or block can cause in a correct kernel.
OF_A_WRONG_SHAPE = {
    1: "InvalidValue",
    9: "InvalidConfiguration",
    700: "IllegalAddress",
    701: "LaunchOutOfResources",
    702: "LaunchTimeout",
    714: "HardwareStackError",
    716: "MisalignedAddress",
    717: "InvalidAddressSpace",
}
