"""X's archive, which cuts long posts in `tweets.js` and has them whole in `note-tweet.js`."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from sentuit.files.json_documents import json_values
from sentuit.tweets.cut_texts import compared, goes_on, stem
from sentuit.tweets.decoding import parsed
from sentuit.tweets.fields import at
from sentuit.tweets.messages import row_message
from sentuit.tweets.post import Line

TWEETS = re.compile(r"(?:^|/)tweets?(?:-part\d+)?\.js$")
NOTES = re.compile(r"(?:^|/)note-tweet(?:-part\d+)?\.js$")


def with_notes(lines: Iterable[Line], files: Iterable[Iterable[bytes]]) -> Iterator[Line]:
    """The same tweets, with the whole text of each that was cut. `files` are the notes' bytes.

    A note does not name its tweet, so the two are matched by how their texts start.
    """
    values = (parsed(value) for file in files for value in json_values(file) if value[:1] == b"{")
    texts = (at(value, "noteTweet", "core", "text") for value in values)
    notes = sorted((compared(text), text) for text in texts if type(text) is str)
    for number, content in lines:
        if notes and type(content) is bytes and ("…".encode() in content or b"u2026" in content):
            message = parsed(content)
            tweet = at(message, "tweet") or message
            letters = compared(str(at(tweet, "full_text")))
            first = bisect_left(notes, (stem(letters), ""))
            if wholes := [text for _, text in notes[first : first + 9] if goes_on(text, letters)]:
                tweet["note_tweet"] = {"text": wholes[0]}
                content = row_message(message)
        yield Line(number, content)
