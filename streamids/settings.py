"""The base of every group of settings.

A setting is defined once, as a field. The command line derives its flag, its `STREAMIDS_*`
variable and its key in the config file from the field's name, so names are unique across groups.
A field that holds another group is flattened.
"""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False, hide_input_in_errors=True
    )
