"""Half precision, kept to the products with learned weights."""

import torch
from torch import Tensor, fx, nn

_aten = torch.ops.aten
_PRODUCTS = {
    _aten.matmul.default,
    _aten.linear.default,
    _aten.conv1d.default,
    _aten.conv2d.default,
    _aten.conv_transpose1d.default,
}


def halve(module: nn.Module, example: Tensor) -> fx.GraphModule:
    """The module for batches like `example`, with each product by a parameter in fp16 and all else in fp32.

    EEG power passes fp16's largest number, 65,504, at 256 microvolts. It is a product of the signal with itself and
    with fixed buffers, never with a parameter, so it stays in fp32 whatever the method.
    """
    traced: fx.GraphModule = torch.export.export(module, (example,)).module(check_guards=False)
    graph, learned = traced.graph, dict(traced.named_parameters())
    for node in list(graph.nodes):
        if node.target in _PRODUCTS and any(operand.target in learned for operand in node.all_input_nodes):
            with graph.inserting_before(node):
                operands = fx.map_arg(node.args, lambda operand: graph.call_method("half", (operand,)))
                product = graph.call_function(node.target, operands, node.kwargs)
                node.replace_all_uses_with(graph.call_method("float", (product,)))
            graph.erase_node(node)
    traced.recompile()
    return traced
