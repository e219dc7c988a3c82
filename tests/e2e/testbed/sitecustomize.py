"""Makes `transformers serve`, which counts nothing itself, log each pass through its model."""

import sys

import torch


def log_pass(module, inputs):
    if isinstance(module, torch.nn.Embedding):
        sys.stderr.write(f"pass of {inputs[0].numel()} tokens\n")


torch.nn.modules.module.register_module_forward_pre_hook(log_pass)
