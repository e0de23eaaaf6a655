"""Reads `--recipe`, and the options that change a part of the recipe."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sentuit.errors import SentuitError
from sentuit_training.recipes.encoder import FineTuning
from sentuit_training.recipes.student import StudentRecipe


def read_recipe(path: Path | None, *overrides: dict[str, Any]) -> StudentRecipe:
    """The default recipe, changed by the file and then by each override. None changes nothing."""
    fields: dict[str, Any] = StudentRecipe().model_dump()
    try:
        changes = json.loads(path.read_bytes()) if path else {}
        if "format_version" in changes:  # a bundle's manifest
            changes = changes["recipe"]["options"]
        for change in (changes, *map(_without_none, overrides)):
            # The adapter and its options fit only the default teacher.
            encoder = change.get("teacher", {}).get("encoder")
            if fields["teacher"]["adapter"] and encoder not in (None, fields["teacher"]["encoder"]):
                fields["teacher"] = FineTuning().model_dump()
            _merge(fields, change)
        return StudentRecipe.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise SentuitError(f"{path}: {place}: {problem['msg']}") from None
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise SentuitError(
            f"{path} is not a JSON object of recipe fields, nor the manifest of a bundle that this "
            f"release trained ({error})"
        ) from None


def _merge(fields: dict[str, Any], changes: dict[str, Any]) -> None:
    for name, change in changes.items():
        if isinstance(fields.get(name), dict):
            _merge(fields[name], change)
        else:
            fields[name] = change


def _without_none(changes: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_none(change) if isinstance(change, dict) else change
        for name, change in changes.items()
        if change is not None
    }
