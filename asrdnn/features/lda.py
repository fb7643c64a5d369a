"""The projection of spliced cepstra that best tells the states apart: LDA, and then MLLT."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_array

from asrdnn.arrays import Floats, Ints

CEPSTRA = 20
CONTEXT = 4  # frames on each side
_RIDGE = 1e-3  # the features have unit variance, unless they are constant
_MADE_UP_FRAMES = 5  # of unit variance, that steady a rare state's covariance
_MLLT_ROUNDS, _MLLT_SWEEPS = 15, 3

Aligned = tuple[Floats, Ints]  # frames, and the state of each


def spliced_cepstra(filterbanks: Floats) -> Floats:
    frames, bins = filterbanks.shape
    cosines = np.cos(np.outer(np.arange(bins) + 0.5, np.arange(min(CEPSTRA, bins))) * np.pi / bins)
    cepstra = filterbanks @ (cosines / np.linalg.norm(cosines, axis=0)).astype(np.float32)
    near = np.add.outer(np.arange(frames), np.arange(-CONTEXT, CONTEXT + 1))
    return np.asarray(
        cepstra.take(near, 0, mode="clip").reshape(frames, near.shape[1] * len(cosines.T))
    )


def state_sums(frames: Floats, states: Ints, size: int) -> Floats:
    """(size, dims)."""
    places = (states, np.arange(len(states)))
    members = csr_array((np.ones(len(states), np.float32), places), (size, len(states)))
    return np.asarray(members @ frames, np.float64)


def train_projection(aligned: Sequence[Aligned], size: int, dims: int) -> Floats:
    """(spliced cepstra, dims), from filterbanks. Within a state, the result has unit variance."""
    counts = np.bincount(np.concatenate([states for _, states in aligned]), minlength=size)
    width = spliced_cepstra(aligned[0][0][:1]).shape[1]
    sums, squares = np.zeros((size, width)), np.zeros((width, width))
    for filterbanks, states in aligned:
        x = spliced_cepstra(filterbanks)
        sums, squares = sums + state_sums(x, states, size), squares + x.T @ x
    means = sums / counts.clip(min=1)[:, None]
    between = sums.T @ means / counts.sum()
    within = squares / counts.sum() - between + _RIDGE * np.eye(width)
    lda = eigh(between, within)[1][:, : -dims - 1 : -1].astype(np.float32)

    centres = (means @ lda).astype(np.float32)
    residuals = np.concatenate([spliced_cepstra(x) @ lda - centres[own] for x, own in aligned])
    order = np.argsort(np.concatenate([states for _, states in aligned]), kind="stable")
    groups = (residuals[own] for own in np.split(order, counts.cumsum()[:-1]))
    steadying = _MADE_UP_FRAMES * np.eye(dims)
    covariances = np.array([(x.T @ x + steadying) / (len(x) + _MADE_UP_FRAMES) for x in groups])
    return np.asarray(lda @ _mllt(covariances, counts).T, np.float32)


def _mllt(covariances: Floats, counts: Ints) -> Floats:
    """The rotation after which diagonal Gaussians fit the states best (Gales, 1999)."""
    rows = np.eye(covariances.shape[1])
    for _ in range(_MLLT_ROUNDS):
        variances = np.einsum("sij,ij->si", rows @ covariances, rows)
        inverses = np.linalg.inv(np.tensordot(counts / variances.T, covariances, 1))
        for _ in range(_MLLT_SWEEPS):
            for i, inverse in enumerate(inverses):
                cofactors = np.linalg.inv(rows)[:, i]
                direction = inverse @ cofactors
                rows[i] = direction * np.sqrt(counts.sum() / (cofactors @ direction))
    return rows
