"""The two networks that the paper compares its own with. Neither is exported."""

import torch
from torch import Tensor, nn

from sentuit.results import POLARITIES
from sentuit_training.learning.network import embedding_layer, kept_words, masked_mean


class _OverFrozenWords(nn.Module):
    def __init__(self, embeddings: Tensor, word_dropout: float) -> None:
        super().__init__()
        self.embeddings = embedding_layer(embeddings, frozen=True)
        self.word_dropout = word_dropout

    def words(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        places, present = kept_words(ids, self.word_dropout if self.training else 0)
        return self.embeddings(ids.gather(1, places).clamp(min=0)), present


class DeepAveraging(_OverFrozenWords):
    def __init__(self, embeddings: Tensor) -> None:
        super().__init__(embeddings, word_dropout=0.3)
        self.head = nn.Sequential(
            nn.LayerNorm(embeddings.shape[1]),
            nn.Linear(embeddings.shape[1], 512),
            nn.ReLU(),
            nn.Dropout(0.3),
            nn.Linear(512, len(POLARITIES)),
        )

    def forward(self, ids: Tensor, _variant: Tensor) -> Tensor:
        logits: Tensor = self.head(masked_mean(*self.words(ids)))
        return logits


class AttentiveLstm(_OverFrozenWords):
    def __init__(self, embeddings: Tensor) -> None:
        super().__init__(embeddings, word_dropout=0.3)
        self.lstm = nn.LSTM(embeddings.shape[1], 128, batch_first=True)
        self.attention = nn.Sequential(nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 1))
        self.output = nn.Sequential(nn.Dropout(0.3), nn.Linear(128, len(POLARITIES)))

    def forward(self, ids: Tensor, _variant: Tensor) -> Tensor:
        words, present = self.words(ids)
        states, _ = self.lstm(words)
        weights = self.attention(states).masked_fill(~present.unsqueeze(-1), -torch.inf).softmax(1)
        logits: Tensor = self.output((weights * states).sum(dim=1))
        return logits
