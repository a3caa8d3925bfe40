"""The library's own exception."""


class NotExactError(ValueError):
    """The model has no exact form. The message names the layer, step or limit at fault."""
