"""Every setting, read from `SENTUIT_…` environment variables."""

from sentuit.settings.broker import BrokerSettings
from sentuit.settings.counts import CountSettings
from sentuit.settings.dashboard import ServerSettings
from sentuit.settings.files import FileSettings
from sentuit.settings.model import ModelSettings
from sentuit.settings.stream import StreamSettings

__all__ = ["DashboardSettings", "ModelSettings", "Settings"]


class Settings(CountSettings, StreamSettings, BrokerSettings, FileSettings, ModelSettings):
    """All that a worker or a command needs."""


class DashboardSettings(ServerSettings, Settings):
    """The same, and the dashboard's own."""
