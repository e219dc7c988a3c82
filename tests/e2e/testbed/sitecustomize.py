"""Makes `transformers serve`, which counts nothing itself, log each pass through its model."""

import sys

from torch.nn import Embedding

embed = Embedding.forward


def log_and_embed(self, tokens):
    sys.stderr.write(f"pass of {tokens.numel()} tokens\n")
    return embed(self, tokens)


Embedding.forward = log_and_embed
