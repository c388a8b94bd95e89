"""Dispatch on a layer's type, for exporters and views."""

from collections.abc import Callable

from nnstudio.errors import InputError
from nnstudio.nn.module import Module


class TypeRegistry[Handler]:
    """Maps module types to handlers. Types match exactly, since a subclass may compute something else."""

    def __init__(self, purpose: str, default: Handler | None = None) -> None:
        self._purpose = purpose  # the subject of the error message, such as "The ONNX export"
        self._default = default  # for unregistered types; without one, they raise `InputError`
        self._handlers: dict[type[Module], Handler] = {}

    def register_handler(self, *module_types: type[Module]) -> Callable[[Handler], Handler]:
        """Return a decorator that registers its argument for each of `module_types`."""

        def add_handler(handler: Handler) -> Handler:
            self._handlers |= dict.fromkeys(module_types, handler)
            return handler

        return add_handler

    def get_handler(self, module: Module) -> Handler:
        handler = self._handlers.get(type(module), self._default)
        if handler is None:
            message = f"{self._purpose} does not support layers of type {type(module).__name__}."
            raise InputError(message, code="unsupported-layer")
        return handler
