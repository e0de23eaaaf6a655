"""The Transformer-encoder classifier. The paper's network and the shipped one are presets of it."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from sentuit.model.encoding import STYLES
from sentuit.model.windows import PADDING
from sentuit.results import POLARITIES
from sentuit_training.learning.shapes import Architecture
from sentuit_training.learning.target_head import DistanceBiases, TargetHead

_IGNORED = -1e4
_WITHOUT_OWN_EMBEDDING = 0.05


class EncoderLayer(nn.Module):
    def __init__(self, shape: Architecture, index: int) -> None:
        super().__init__()
        self.distances = (
            DistanceBiases(shape.heads, index * shape.heads) if shape.target_heads else None
        )
        self.heads, limit = shape.heads, shape.activation_limit
        attended = shape.heads * shape.head_width
        self.clamp = nn.Hardtanh(-limit, limit) if limit else nn.Identity()
        self.activation = nn.Hardtanh(0, limit) if limit else nn.ReLU()
        self.query_key_value = nn.Linear(shape.width, 3 * attended)
        self.merge = nn.Linear(attended, shape.width)
        norm = nn.LayerNorm if shape.norm == "layer" else nn.RMSNorm
        self.attention_norm = norm(shape.width, eps=1e-5)
        self.expand = nn.Linear(shape.width, shape.feed_forward)
        self.contract = nn.Linear(shape.feed_forward, shape.width)
        self.output_norm = norm(shape.width, eps=1e-5)

    def forward(self, states: Tensor, padding: Tensor) -> Tensor:
        """`states` is (batch, length, width), as is the result. `padding` is (batch, length)."""
        batch, length, _ = states.shape
        projected = self.query_key_value(self.clamp(states)).view(batch, length, 3, self.heads, -1)
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # (batch, heads, length, head width)
        biases = padding[:, None, None, :] + (self.biases(length) if self.distances else 0)
        # A CPU computes such small attention several times faster in float32 than in bfloat16.
        with torch.autocast("cpu", enabled=False):
            attended = nn.functional.scaled_dot_product_attention(
                query.float(), key.float(), value.float(), attn_mask=biases
            )
        attended = attended.transpose(1, 2).flatten(2)  # (batch, length, heads * head width)
        states = self.attention_norm(states + self.merge(self.clamp(attended)))
        hidden = self.activation(self.expand(self.clamp(states)))  # (batch, length, feed forward)
        encoded: Tensor = self.output_norm(states + self.contract(hidden))
        return encoded

    def biases(self, length: int) -> Tensor:
        """(1, heads, length, length): what attention adds for the distance of each two tokens."""
        assert self.distances
        places = torch.arange(length, device=self.distances.table.device)
        biases: Tensor = self.distances(places - places[:, None])
        return biases.transpose(0, 1).unsqueeze(0)


class TweetNetwork(nn.Module):
    def __init__(self, shape: Architecture, embeddings: Tensor, variants: int = 0) -> None:
        super().__init__()
        self.shape = shape
        self.embeddings = embedding_layer(embeddings, shape.frozen_embeddings)
        self.positions = nn.Parameter(_first_positions(shape), shape.positions == "learned")
        self.encoders = nn.ModuleList(EncoderLayer(shape, index) for index in range(shape.encoders))
        if shape.pooling == "attention":
            self.pooling_query = nn.Parameter(torch.zeros(shape.width, 1))
        self.hidden = nn.Linear(shape.width, shape.width)
        self.output = nn.Linear(shape.width, len(POLARITIES))
        # Row 0 is for tweets of no adapted variant.
        self.variant_biases = nn.Parameter(torch.zeros(1 + variants, len(POLARITIES)), variants > 0)
        if shape.target_heads:
            self.styles = nn.Parameter(0.1 * torch.randn(STYLES, shape.width))
            self.target_head = TargetHead(shape.width, shape.target_heads)

    def forward(self, ids: Tensor, variant: Tensor, spans: Tensor | None = None) -> Any:
        """(batch, length) ids, padded with -1, and (batch) variants to (batch, classes) logits.

        With `spans`, it gives their logits too.
        """
        # Dropping a word would move the names.
        dropout = self.shape.word_dropout if self.training and spans is None else 0
        places, present = kept_words(ids, dropout)
        states = self._embedded(ids.gather(1, places).clamp(min=0))
        states = states + nn.functional.embedding(places, self.positions)
        states = nn.functional.dropout(states, self.shape.dropout, self.training)
        padding = _IGNORED * ~present
        for encoder in self.encoders:
            states = encoder(states, padding)  # (batch, length, width)
        pooled = self._pooled(states, padding)
        tones = self.output(self.hidden(pooled).relu()) + self.variant_biases[variant]
        return tones if spans is None else (tones, self.target_head(states, pooled, padding, spans))

    def _embedded(self, ids: Tensor) -> Any:
        if not self.shape.target_heads:
            return self.embeddings(ids)
        return self.embeddings(ids // STYLES) + nn.functional.embedding(ids % STYLES, self.styles)

    def _pooled(self, states: Tensor, padding: Tensor) -> Tensor:
        """(batch, length, width) to (batch, width)."""
        relevance = padding.unsqueeze(-1)
        if self.shape.pooling == "attention":
            relevance = relevance + states @ self.pooling_query
        return (relevance.softmax(dim=1) * states).sum(dim=1)


class FromVectors(nn.Embedding):
    """Each word's own embedding, plus a learned function of its skip-gram vector.

    The function carries what common words teach over to rare ones that are like them. After
    training it is added into the table, so serving pays nothing for it.
    """

    def __init__(self, vectors: Tensor, width: int) -> None:
        """The columns of `vectors` are in the order of their variance."""
        super().__init__(len(vectors), width, sparse=True, _weight=torch.zeros(len(vectors), width))
        self.vectors = nn.Buffer(vectors)
        self.direct = nn.Linear(vectors.shape[1], width, bias=False)
        self.direct.weight.data = (
            0.5 * torch.eye(width, vectors.shape[1]) / vectors[:, :width].std()
        )
        self.hidden, self.output = (
            nn.Linear(vectors.shape[1], 2 * width),
            nn.Linear(2 * width, width),
        )
        self.output.weight.data *= 0.1

    def forward(self, input: Tensor) -> Tensor:
        words, places = input.unique(return_inverse=True)  # type: ignore[no-untyped-call]
        vectors = self.vectors[words]
        shared = self.direct(vectors) + self.output(self.hidden(vectors).relu())
        # In training, some words must do without their own embedding, as rare ones always do.
        own = super().forward(words)
        if self.training:
            own = own * (torch.rand(len(words), 1, device=own.device) > _WITHOUT_OWN_EMBEDDING)
        return nn.functional.embedding(places, own + shared)

    @torch.no_grad()
    def as_table(self) -> nn.Embedding:
        return embedding_layer(
            self(torch.arange(len(self.weight), device=self.weight.device)), False
        )


def embedding_layer(weights: Tensor, frozen: bool) -> nn.Embedding:
    rows, width = weights.shape
    return nn.Embedding(rows, width, sparse=True, _weight=weights.clone(), _freeze=frozen)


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
    strength = 0.15 if shape.target_heads else 0.5
    return waves if shape.positions == "sine" else strength * (waves - waves.mean(dim=0))
