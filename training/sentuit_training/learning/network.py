"""The Transformer-encoder classifier. The paper's network and the shipped one are presets of it."""

import math
from typing import Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from sentuit.model.runtime import PADDING
from sentuit.polarity import POLARITIES


class Architecture(BaseModel, frozen=True, extra="forbid"):
    width: int = 128
    encoders: int = 2
    heads: int = 4
    head_width: int = 32
    feed_forward: int = 256
    positions: Literal["none", "sine", "learned"] = "learned"
    window: int = 96
    word_dropout: float = 0.1
    frozen_embeddings: bool = False


class Encoder(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads = shape.heads
        attended = shape.heads * shape.head_width
        self.query_key_value = nn.Linear(shape.width, 3 * attended)
        self.merge = nn.Linear(attended, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width)
        self.expand = nn.Linear(shape.width, shape.feed_forward)
        self.contract = nn.Linear(shape.feed_forward, shape.width)
        self.output_norm = nn.LayerNorm(shape.width)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        batch, length, _ = states.shape
        split = self.query_key_value(states).view(batch, length, 3, self.heads, -1)
        query, key, value = split.permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(
            query, key, value, attn_mask=present[:, None, None, :]
        )
        states = self.attention_norm(states + self.merge(attended.transpose(1, 2).flatten(2)))
        encoded: Tensor = self.output_norm(states + self.contract(self.expand(states).relu()))
        return encoded


class TweetNetwork(nn.Module):
    """Ids, with -1 as padding, and each row's variant in; logits out."""

    def __init__(self, shape: Architecture, embeddings: Tensor, variants: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = embedding_layer(embeddings, shape.frozen_embeddings)
        self.positions = nn.Parameter(_first_positions(shape), shape.positions == "learned")
        self.encoders = nn.ModuleList(Encoder(shape) for _ in range(shape.encoders))
        self.hidden = nn.Linear(shape.width, shape.width)
        self.output = nn.Linear(shape.width, len(POLARITIES))
        # Row 0 is for tweets of no adapted variant.
        self.variant_biases = nn.Parameter(torch.zeros(1 + variants, len(POLARITIES)), variants > 0)

    def forward(self, ids: Tensor, variant: Tensor) -> Tensor:
        places, present = kept_words(ids, self.shape.word_dropout if self.training else 0)
        states = self.embeddings(ids.gather(1, places).clamp(min=0)) + self.positions[places]
        for encoder in self.encoders:
            states = encoder(states, present)
        logits: Tensor = self.output(self.hidden(masked_mean(states, present)).relu())
        return logits + self.variant_biases[variant]


def embedding_layer(weights: Tensor, frozen: bool) -> nn.Embedding:
    return nn.Embedding(len(weights), weights.shape[1], _weight=weights.clone(), _freeze=frozen)


def kept_words(ids: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
    """The places of the words that survive dropout, moved left, and which of those are real."""
    present = ids != PADDING
    if not dropout:
        return torch.arange(ids.shape[1], device=ids.device).expand_as(ids), present
    luck = torch.rand(ids.shape, device=ids.device).masked_fill(~present, -1)
    kept = (luck >= dropout) | (luck == luck.amax(dim=1, keepdim=True))
    places = kept.argsort(dim=1, descending=True, stable=True)[:, : int(kept.sum(dim=1).max())]
    return places, kept.gather(1, places)


def masked_mean(states: Tensor, present: Tensor) -> Tensor:
    weights = present.unsqueeze(-1)
    return (states * weights).sum(dim=1) / weights.sum(dim=1)


def _first_positions(shape: Architecture) -> Tensor:
    if shape.positions == "none":
        return torch.zeros(shape.window, shape.width)
    speeds = torch.exp(-math.log(10_000) * torch.arange(0, shape.width, 2) / shape.width)
    angles = torch.arange(shape.window).unsqueeze(1) * speeds
    waves = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, : shape.width]
    # Learned positions start as faint waves, from which "the word before" is easy to learn.
    return waves if shape.positions == "sine" else 0.5 * (waves - waves.mean(dim=0))
