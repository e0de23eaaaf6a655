"""Hugging Face encoders, behind the same call as this project's own networks."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from sentuit.errors import SentuitError
from sentuit.files.labelled import polarity_of
from sentuit.model.encoding import masked
from sentuit.model.runtime import PADDING
from sentuit.polarity import POLARITIES
from sentuit_training.learning.network import masked_mean

WINDOW = 128


class Pretrained(nn.Module):
    """A tokenizer and a model, named on the hub or in a folder."""

    def __init__(self, name: str, loader: Any) -> None:
        super().__init__()
        self.tokenizer = from_hub(transformers.AutoTokenizer, name)
        self.model = from_hub(loader, name, attn_implementation="eager", dtype=torch.float32)
        if not hasattr(self.tokenizer, "backend_tokenizer"):
            raise SentuitError(
                f"{name} has no tokenizer.json, which the worker needs: choose another encoder"
            )
        # RoBERTa's positions start at 2.
        positions = getattr(self.model.config, "max_position_embeddings", WINDOW + 2) - 2
        self.window = min(WINDOW, self.tokenizer.model_max_length, positions)

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        read = [masked(text) or "." for text in texts]
        return list(self.tokenizer(read, truncation=True, max_length=self.window)["input_ids"])

    def outputs(self, ids: Tensor) -> Any:
        present = ids != PADDING
        filled = torch.where(present, ids, self.tokenizer.pad_token_id)
        return self.model(input_ids=filled, attention_mask=present.long())


class PretrainedEncoder(Pretrained):
    """A new head on the mean of an encoder's outputs, ready for fine-tuning."""

    def __init__(self, name: str, frozen_share: float) -> None:
        super().__init__(name, transformers.AutoModel)
        self.head = nn.Linear(self.model.config.hidden_size, len(POLARITIES))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # On a CPU, dropout and the lowest layers' gradients cost much and bring little.
        frozen = round(frozen_share * self.model.config.num_hidden_layers)
        lowest = ("embeddings.", *(f"layer.{layer}." for layer in range(frozen)))
        for path, parameter in self.model.named_parameters():
            parameter.requires_grad = not any(part in path for part in lowest)
        for module in self.model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0

    def pooled(self, ids: Tensor) -> Tensor:
        return masked_mean(self.outputs(ids).last_hidden_state, ids != PADDING)

    def forward(self, ids: Tensor, _variant: Tensor) -> Tensor:
        logits: Tensor = self.head(self.pooled(ids))
        return logits


class PretrainedClassifier(Pretrained):
    """An existing sentiment classifier. Outputs that map to one of our classes are added up."""

    def __init__(self, name: str, labels: Sequence[str] = ()) -> None:
        """`labels` names its outputs in their order; by default its own names are read."""
        config = from_hub(transformers.AutoConfig, name)
        if not any("SequenceClassification" in kind for kind in config.architectures or ()):
            raise SentuitError(
                f"{name} is not a classifier: give files of labelled tweets to fine-tune it on"
            )
        own = [config.id2label[output] for output in range(config.num_labels)]
        ours = [polarity_of(label) for label in labels or own]
        if None in ours or len(ours) != len(own):
            raise SentuitError(
                f"{name} has the labels {', '.join(own)}: say which of N, NEU, NONE and P each is, "
                "in that order, such as --labels N,NEU,P"
            )
        super().__init__(name, transformers.AutoModelForSequenceClassification)
        self.mapping = dict(zip(own, ours, strict=True))
        matches = [[float(label == polarity) for polarity in POLARITIES] for label in ours]
        self.matches = nn.Buffer(torch.tensor(matches))

    def forward(self, ids: Tensor, _variant: Tensor) -> Tensor:
        chances: Tensor = self.outputs(ids).logits.softmax(dim=1) @ self.matches
        return chances.clamp(min=1e-12).log()


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    try:
        return loader.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SentuitError(
            f"cannot load {name} ({cause}): name a Hugging Face model, or a folder that holds one"
        ) from error
