"""How alerts are grouped and published."""

from streamids.settings import Settings


class AlertSettings(Settings):
    pass
