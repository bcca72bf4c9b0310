"""How records become features."""

from pydantic import Field, IPvAnyNetwork

from streamids.settings import Settings


class FeatureSettings(Settings):
    home_networks: tuple[IPvAnyNetwork, ...] = Field(
        (), description="Your own networks. Default: private ranges, and what the sensor marks as local."
    )
