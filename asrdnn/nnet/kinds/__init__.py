"""The kinds of acoustic model. These modules import torch only when they build a network."""

from asrdnn.nnet.kinds.base import Kind
from asrdnn.nnet.kinds.convolutional import ConvolutionalKind
from asrdnn.nnet.kinds.feedforward import FeedForwardKind
from asrdnn.nnet.kinds.head import HeadKind

KINDS: dict[str, Kind] = {
    "feedforward": FeedForwardKind(),
    "convolutional": ConvolutionalKind(),
    "head": HeadKind(),
}
