"""The names under which a post's fields are looked for, in JSON objects and in tables alike."""

import re
from collections.abc import Iterable, Mapping

from sentuit.tweets.countries import plain

NAMES = {
    "text": "fulltext rawcontent text texto tweettext tweetcontent tweet tweets tuit content "
    "contenido body hitsentence message mensaje comment comentario",
    "id": "idstr id tweetid statusid",
    "created_at": "createdat datetime timestamp tweetcreated createddate date fecha",
    "time": "time hora",
    "variant": "variant variante",
    "country": "country countrycode pais",
    "retweet": "retweet isretweet",
    "url": "url",
}


def match_names(names: Iterable[str], paths: Mapping[str, str]) -> dict[str, str]:
    """For each field, the name that gives it. `paths` holds the user's own choices."""
    by_key = {normalized(name): name for name in reversed(list(names))}
    wanted = {field: spellings.split() for field, spellings in NAMES.items()}
    wanted |= {field: [normalized(path)] for field, path in paths.items()}
    return {
        field: matches[0]
        for field, keys in wanted.items()
        if (matches := [by_key[key] for key in keys if key in by_key])
    }


def normalized(name: str) -> str:
    """A name without its case, accents and separators: `Created At` is `createdat`."""
    return re.sub(r"[\s_\-\"]", "", plain(name)) or name.strip()
