import numpy as np


def inverse_sqrt(x):
    return 1 / np.sqrt(x)
