"""`[push]`."""

from pydantic import Field

from adapters.webpush.settings import PushSettings
from bot.settings_common import CommonSettings


class FeatureSettings(CommonSettings):
    push: PushSettings = Field(default_factory=PushSettings)
