"""Hugging Face encoders, behind the same call as this project's own networks."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import peft
import torch
import transformers
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from sentuit.errors import SentuitError
from sentuit.files.labelled import polarity_of
from sentuit.model.bundle import LEXICON, open_bundle
from sentuit.model.encoding import pretrained_encoder
from sentuit.model.tokens import TokenReader
from sentuit.model.vocabulary import Lexicon
from sentuit.model.windows import PADDING
from sentuit.results import POLARITIES
from sentuit_training.data.examples import Examples, encoding
from sentuit_training.data.labels import NAME_CLASSES, LabelledTexts
from sentuit_training.learning.network import masked_mean
from sentuit_training.learning.shapes import POOLED_LIMIT, WINDOW
from sentuit_training.learning.target_head import span_distances


class EncoderRecipe(BaseModel, frozen=True, extra="forbid"):
    """Which pretrained encoder to start from, and which of its weights learn."""

    encoder: str = "FacebookAI/xlm-roberta-base"
    revision: str | None = None
    layers: int | None = None
    """Only this many of the lowest layers are used. None uses all."""
    frozen_share: float = 0.4
    """The share of those layers, from the lowest, that does not learn."""
    rank: int = 0
    """Above zero, low-rank adapters (LoRA) of this rank learn in place of the weights."""


class Pretrained(nn.Module):
    """A tokenizer and a model, named on the hub or in a folder."""

    lexicon: Lexicon | None = None
    """Only a network that judges names has one."""

    def __init__(self, name: str, loader: Any, revision: str | None = None, **config: Any) -> None:
        super().__init__()
        self.tokenizer = from_hub(transformers.AutoTokenizer, name, revision=revision)
        config |= {"attn_implementation": "eager", "dtype": torch.float32}
        self.model = from_hub(loader, name, revision=revision, **config)
        if not hasattr(self.tokenizer, "backend_tokenizer"):
            raise SentuitError(
                f"{name} has no tokenizer.json, which the worker needs: choose another encoder"
            )
        # RoBERTa's positions start at 2.
        positions = getattr(self.model.config, "max_position_embeddings", WINDOW + 2) - 2
        self.window = min(WINDOW, self.tokenizer.model_max_length, positions)

    def encode(self, labelled: LabelledTexts) -> Examples:
        tokenizer = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())
        encoder = pretrained_encoder(tokenizer, self.window, bool(self.lexicon))
        return encoding(TokenReader(lexicon=self.lexicon), encoder)(labelled)

    def outputs(self, ids: Tensor) -> Any:
        present = ids != PADDING
        filled = torch.where(present, ids, self.tokenizer.pad_token_id)
        return self.model(input_ids=filled, attention_mask=present.long())


class PretrainedEncoder(Pretrained):
    """A new head on the mean of an encoder's outputs, ready for fine-tuning."""

    def __init__(self, recipe: EncoderRecipe) -> None:
        cut = {"num_hidden_layers": recipe.layers} if recipe.layers else {}
        super().__init__(recipe.encoder, transformers.AutoModel, revision=recipe.revision, **cut)
        self.recipe = recipe
        self.head = nn.Linear(self.model.config.hidden_size, len(POLARITIES))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        # On a CPU, dropout and the lowest layers' gradients cost much and bring little.
        frozen = round(recipe.frozen_share * self.model.config.num_hidden_layers)
        untrained = ("embeddings.", "pooler.", *(f"layer.{layer}." for layer in range(frozen)))
        for path, parameter in self.model.named_parameters():
            parameter.requires_grad = not any(part in path for part in untrained)
        for module in self.model.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        if recipe.rank:
            trained = [
                path
                for path, module in self.model.named_modules()
                if isinstance(module, nn.Linear) and module.weight.requires_grad
            ]
            low_rank = peft.LoraConfig(
                r=recipe.rank, lora_alpha=recipe.rank, target_modules=trained
            )
            peft.inject_adapter_in_model(low_rank, self.model)

    def forward(self, ids: Tensor, _variant: Tensor, spans: Tensor | None = None) -> Any:
        states = self.outputs(ids).last_hidden_state  # (batch, length, width)
        tones = self.head(masked_mean(states, ids != PADDING).clamp(-POOLED_LIMIT, POOLED_LIMIT))
        if spans is None:
            return tones
        means = masked_mean(states[spans[:, 0]], span_distances(spans, ids.shape[1]) == 0)
        return tones, self.target_head(means.clamp(-POOLED_LIMIT, POOLED_LIMIT))

    def add_target_head(self) -> None:
        self.target_head = nn.Linear(self.head.in_features, len(NAME_CLASSES))
        self.lexicon = Lexicon.read(open_bundle().folder / LEXICON)

    def adapter(self) -> dict[str, Tensor]:
        """The low-rank matrices and the heads. With the base encoder, they are the whole model."""
        low_rank = {
            path.replace(".default.", "."): weight.data
            for path, weight in self.model.named_parameters()
            if ".lora_" in path
        }
        heads = self.named_parameters()
        return low_rank | {path: w.data for path, w in heads if not path.startswith("model.")}

    def load_adapter(self, path: Path) -> None:
        try:
            stored = load_file(path)
        except (OSError, SafetensorError) as error:
            raise SentuitError(f"cannot read the adapter {path}: {error}") from None
        if "target_head.weight" in stored:
            self.add_target_head()
        own = self.adapter()
        if {name: own[name].shape for name in own} != {name: stored[name].shape for name in stored}:
            raise SentuitError(
                f"{path} does not fit {self.recipe.encoder}: give the encoder, --layers and --rank "
                "that it was trained with"
            )
        for name, weight in own.items():
            weight.copy_(stored[name])

    def merge_adapter(self) -> None:
        """Adds the low-rank matrices into the weights. The network's answers do not change."""
        for path, module in list(self.model.named_modules()):
            if isinstance(module, peft.tuners.lora.LoraLayer):
                module.merge()
                self.model.set_submodule(path, module.get_base_layer())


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
        probabilities: Tensor = self.outputs(ids).logits.softmax(dim=1) @ self.matches
        return probabilities.clamp(min=1e-12).log()


def from_hub(loader: Any, name: str, **options: Any) -> Any:
    # It would list every weight that a classifier leaves out.
    logging.getLogger("transformers").setLevel(logging.ERROR)
    try:
        return loader.from_pretrained(name, **options)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise SentuitError(
            f"cannot load {name} ({cause}): name a Hugging Face model, or a folder that holds one"
        ) from error
