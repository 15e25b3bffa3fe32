"""A blurred spot, whose centre can be found again to a fraction of a pixel."""

import numpy as np


def spot(point, shape, sigma):
    y, x = np.indices(shape)
    light = 255 * np.exp(-((x - point[0]) ** 2 + (y - point[1]) ** 2) / (2 * sigma**2))
    return np.repeat(light.round().astype(np.uint8)[..., None], 3, axis=2)


def find_spot(image):
    light = image[..., 0].astype(float)
    y, x = np.indices(light.shape)
    return np.array([(x * light).sum(), (y * light).sum()]) / light.sum()
