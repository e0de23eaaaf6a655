"""What became of posts after they were labelled: their edits and their withdrawal."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from sentuit.results import Delete, Result, deletable_ids, withdrawing_keys, without_text


class Revisions:
    """Takes every edit and delete first, in any order, and then shows posts as they now stand."""

    def __init__(self) -> None:
        self._deletes = array("Q")  # short keys
        self._first: dict[str, str] = {}  # from the key of any version to that of the first
        self._edits: dict[str, list[Result]] = {}

    def note(self, record: Result | Delete) -> None:
        """Ignores a result that is not an edit."""
        if isinstance(record, Delete):
            self._deletes.append(short_key(record.key))
        elif record.get("edit_of") and (keys := deletable_ids(record)):
            self._first |= dict.fromkeys(keys, keys[0])
            self._edits.setdefault(keys[0], []).append(record)

    def current(self, result: Result) -> Result:
        """A withdrawn post loses its text. An edited one, and its retweets, get the latest."""
        keys = withdrawing_keys(result) if self._deletes or self._edits else []
        edits = next((self._edits[self._first[key]] for key in keys if key in self._first), [])
        keys += [key for edit in edits for key in withdrawing_keys(edit)]
        is_marked = any(each.get("deleted") for each in (result, *edits))
        if is_marked or (self._deletes and any(map(self._is_deleted, keys))):
            result = without_text(result)
        elif edits:
            # An edit on X has a higher id. Elsewhere it keeps the id, so the last to come is taken.
            latest = max(reversed(edits), key=lambda edit: (len(edit["id"]), edit["id"]))
            result = result | {"text": latest["text"], "targets": latest.get("targets")}
            result["extra"] = latest.get("extra", {}) if not result["retweet"] else {}
        if "target" in result and result["target"] not in result["text"]:  # type: ignore[typeddict-item]
            result["target"] = ""  # type: ignore[typeddict-unknown-key]
        return result

    def _is_deleted(self, key: str) -> bool:
        place = bisect_left(self._sorted_deletes, number := short_key(key))
        return number in self._sorted_deletes[place : place + 1]

    @cached_property
    def _sorted_deletes(self) -> Sequence[int]:
        import numpy as np  # slow to import; `sorted` would take five times the memory

        return np.sort(self._deletes).data


def short_key(key: str) -> int:
    """A post's or a delete's key in eight bytes."""
    return int(key[:16], 16)
