import pytest

from sentuit.files.formats import read_file
from sentuit.settings import FileSettings
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import Reject


@pytest.fixture
def read(tmp_path):
    """Saves the content under a name, and gives the posts, rejects and skips that it holds."""

    def items(content, name="file", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        settings = FileSettings(**options)
        reader = MessageReader(settings)
        return [
            item
            for _, content in read_file(path, settings)
            for item in ([content] if isinstance(content, Reject) else reader.read(content))
        ]

    return items


@pytest.fixture
def texts(read):
    """As `read`, with each post's text and each reject's reason."""
    return lambda *arguments, **options: [
        item.reason if isinstance(item, Reject) else getattr(item, "text", None)
        for item in read(*arguments, **options)
    ]
