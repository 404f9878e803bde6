"""The optimiser that trains the networks."""

import numpy as np


class Preconditioned:
    """Adam in the eigenvectors of the gradient's covariances, which suits correlated inputs."""

    def __init__(self, shape):
        self.mean, self.square = np.zeros((2, *shape), np.float32)
        self.covariances = [np.zeros((side, side), np.float32) for side in shape]
        self.steps = 0

    def step(self, gradient):
        for covariance, g in zip(self.covariances, (gradient, gradient.T), strict=True):
            covariance += (g @ g.T - covariance) / 100
        if self.steps % 40 == 0:
            self.left, self.right = (np.linalg.eigh(c)[1] for c in self.covariances)
        self.steps += 1
        self.mean += (gradient - self.mean) / 15
        self.square += ((self.left.T @ gradient @ self.right) ** 2 - self.square) / min(
            self.steps, 100
        )
        rotated = self.left.T @ self.mean @ self.right / (np.sqrt(self.square) + 1e-8)
        # The limit covers the steps after the eigenvectors change, when `square` is out of date.
        return self.left @ np.clip(rotated, -1, 1) @ self.right.T
