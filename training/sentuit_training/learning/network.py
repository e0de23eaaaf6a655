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
    pooling: Literal["mean", "attention"] = "mean"
    """Attention weighs the tokens, so that one telling clause is not averaged away."""
    activation_limit: float | None = None
    """Clamps the input of each matrix in the encoders, which lets int8 use one fixed scale."""


class Encoder(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.heads, limit = shape.heads, shape.activation_limit
        attended = shape.heads * shape.head_width
        self.clamp = nn.Hardtanh(-limit, limit) if limit else nn.Identity()
        self.activation = nn.Hardtanh(0, limit) if limit else nn.ReLU()
        self.query_key_value = nn.Linear(shape.width, 3 * attended)
        self.merge = nn.Linear(attended, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width)
        self.expand = nn.Linear(shape.width, shape.feed_forward)
        self.contract = nn.Linear(shape.feed_forward, shape.width)
        self.output_norm = nn.LayerNorm(shape.width)

    def forward(self, states: Tensor, present: Tensor) -> Tensor:
        """`states` is (batch, length, width), as is the result. `present` is (batch, length)."""
        batch, length, _ = states.shape
        projected = self.query_key_value(self.clamp(states)).view(batch, length, 3, self.heads, -1)
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # (batch, heads, length, head width)
        # A CPU computes such small attention several times faster in float32 than in bfloat16.
        with torch.autocast("cpu", enabled=False):
            attended = nn.functional.scaled_dot_product_attention(
                query.float(), key.float(), value.float(), attn_mask=present[:, None, None, :]
            )
        attended = attended.transpose(1, 2).flatten(2)  # (batch, length, heads * head width)
        states = self.attention_norm(states + self.merge(self.clamp(attended)))
        hidden = self.activation(self.expand(self.clamp(states)))  # (batch, length, feed forward)
        encoded: Tensor = self.output_norm(states + self.contract(hidden))
        return encoded

    @torch.no_grad()
    def pruned(self, shape: Architecture) -> dict[str, Tensor]:
        """The weights that a narrower shape keeps: of the first heads, and the strongest units."""
        attended = shape.heads * shape.head_width
        strengths = self.expand.weight.norm(dim=1) * self.contract.weight.norm(dim=0)
        units = strengths.argsort(descending=True)[: shape.feed_forward].sort().values
        weights = {
            f"query_key_value.{name}": torch.cat([part[:attended] for part in weight.chunk(3)])
            for name, weight in self.query_key_value.named_parameters()
        }
        return weights | {
            "merge.weight": self.merge.weight[:, :attended],
            "expand.weight": self.expand.weight[units],
            "expand.bias": self.expand.bias[units],
            "contract.weight": self.contract.weight[:, units],
        }


class TweetNetwork(nn.Module):
    def __init__(self, shape: Architecture, embeddings: Tensor, variants: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = embedding_layer(embeddings, shape.frozen_embeddings)
        self.positions = nn.Parameter(_first_positions(shape), shape.positions == "learned")
        self.encoders = nn.ModuleList(Encoder(shape) for _ in range(shape.encoders))
        if shape.pooling == "attention":
            self.pooling_query = nn.Parameter(torch.zeros(shape.width, 1))
        self.hidden = nn.Linear(shape.width, shape.width)
        self.output = nn.Linear(shape.width, len(POLARITIES))
        # Row 0 is for tweets of no adapted variant.
        self.variant_biases = nn.Parameter(torch.zeros(1 + variants, len(POLARITIES)), variants > 0)

    def forward(self, ids: Tensor, variant: Tensor) -> Tensor:
        """(batch, length) ids, padded with -1, and (batch) variants to (batch, classes) logits."""
        places, present = kept_words(ids, self.shape.word_dropout if self.training else 0)
        states = self.embeddings(ids.gather(1, places).clamp(min=0)) + self.positions[places]
        for encoder in self.encoders:
            states = encoder(states, present)  # (batch, length, width)
        logits: Tensor = self.output(self.hidden(self._pooled(states, present)).relu())
        return logits + self.variant_biases[variant]

    def inherit(self, earlier: "TweetNetwork") -> None:
        """Takes the weights of a network of the same sizes, or prunes those of a larger one."""
        weights = earlier.state_dict()
        for index, encoder in enumerate(earlier.encoders):
            assert isinstance(encoder, Encoder)
            weights |= {f"encoders.{index}.{k}": v for k, v in encoder.pruned(self.shape).items()}
        del weights["variant_biases"]
        self.load_state_dict(weights, strict=False)

    def _pooled(self, states: Tensor, present: Tensor) -> Tensor:
        """(batch, length, width) to (batch, width)."""
        if self.shape.pooling == "mean":
            return masked_mean(states, present)
        relevance = (states @ self.pooling_query).masked_fill(~present.unsqueeze(-1), -math.inf)
        return (relevance.float().softmax(dim=1) * states).sum(dim=1)


def embedding_layer(weights: Tensor, frozen: bool) -> nn.Embedding:
    return nn.Embedding(len(weights), weights.shape[1], _weight=weights.clone(), _freeze=frozen)


def kept_words(ids: Tensor, dropout: float) -> tuple[Tensor, Tensor]:
    """The places of the words that survive dropout, moved left, and which of those are real."""
    present = ids != PADDING
    if not dropout:
        return torch.arange(ids.shape[1], device=ids.device).expand_as(ids), present
    draws = torch.rand(ids.shape, device=ids.device).masked_fill(~present, -1)
    kept = (draws >= dropout) | (draws == draws.amax(dim=1, keepdim=True))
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
