"""The library's own exception, and the option that asks for it."""


class NotExactError(ValueError):
    """The model has no exact form. The message names the layer, step or limit at fault."""


def require_exact_option(exact: bool | None) -> None:
    if exact not in (None, True, False):
        raise ValueError(f"exact must be None, True or False, but got {exact!r}.")
