"""Small torch modules to test with."""

import copy

import numpy as np
import torch
from torch import nn


class Forward(nn.Module):
    """A hand-written forward pass over some layers."""

    def __init__(self, function, *layers):
        super().__init__()
        self.function, self.layers = function, nn.ModuleList(layers)

    def forward(self, x):
        return self.function(x, *self.layers)


def linear(weight, bias=None):
    weight = torch.tensor(np.array(weight), dtype=torch.float32)
    layer = nn.Linear(*weight.shape[::-1], bias=bias is not None)
    layer.load_state_dict({"weight": weight} | ({} if bias is None else {"bias": torch.tensor(bias)}))
    return layer


def trained_norm(kind, channels):
    norm = kind(channels)
    for values in (norm.running_mean, norm.running_var, norm.weight.data, norm.bias.data):
        values.uniform_(0.3, 1.2)
    return norm


def predictor(module):
    double = copy.deepcopy(module).double().eval()
    return lambda inputs: double(torch.tensor(inputs)).argmax(1).numpy()
