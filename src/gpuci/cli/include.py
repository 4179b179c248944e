"""gpuci include"""


def include() -> None:
    """Print the folder of gpuci.h, for builds outside gpuci."""
    from gpuci.shipped import INCLUDE_FOLDER

    print(INCLUDE_FOLDER)
