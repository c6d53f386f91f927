"""Neural-network maths."""

from numrpy.nn.activations import (
    elu,
    gelu,
    gelu_mul,
    leaky_relu,
    relu,
    relu_mul,
    sigmoid,
    sigmoid_mul,
    silu,
    silu_mul,
    softplus,
)
from numrpy.nn.attention import scaled_dot_product_attention
from numrpy.nn.channel_norms import batch_norm, group_norm, instance_norm
from numrpy.nn.convolution import conv1d, conv2d, conv_transpose1d, conv_transpose2d
from numrpy.nn.dense import matmul_bias
from numrpy.nn.dropout import dropout
from numrpy.nn.exponentials import log_softmax, softmax
from numrpy.nn.lookup import embedding, one_hot
from numrpy.nn.norms import add_layer_norm, add_rms_norm, layer_norm, rms_norm
from numrpy.nn.rotary import rope

__all__ = [
    "add_layer_norm",
    "add_rms_norm",
    "batch_norm",
    "conv1d",
    "conv2d",
    "conv_transpose1d",
    "conv_transpose2d",
    "dropout",
    "elu",
    "embedding",
    "gelu",
    "gelu_mul",
    "group_norm",
    "instance_norm",
    "layer_norm",
    "leaky_relu",
    "log_softmax",
    "matmul_bias",
    "one_hot",
    "relu",
    "relu_mul",
    "rms_norm",
    "rope",
    "scaled_dot_product_attention",
    "sigmoid",
    "sigmoid_mul",
    "silu",
    "silu_mul",
    "softmax",
    "softplus",
]
