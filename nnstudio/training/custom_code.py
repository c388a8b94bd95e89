"""The model, loss and optimizer of a run that were written in Python. Only their descriptions are stored."""

from functools import lru_cache

from pydantic import BaseModel, ConfigDict, Field

from nnstudio.errors import InputError
from nnstudio.nn.arrays import Shape
from nnstudio.nn.containers import Sequential
from nnstudio.nn.custom_architecture import ClassName, CustomArchitecture, ModelDescription
from nnstudio.nn.losses import Loss
from nnstudio.nn.optimizers import Optimizer
from nnstudio.nn.user_code import find_user_layers
from nnstudio.training.settings import Settings

MAX_LISTED_LAYERS = 8
MODEL_SETTINGS = ("hidden", "activation", "batch_norm", "dropout")  # a user's model replaces these

_get_architecture = lru_cache(maxsize=8)(CustomArchitecture)


class CustomCode(BaseModel):
    """Each part that is given replaces settings of the run. The default is a run without custom code."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    model: ModelDescription | None = None
    loss_name: ClassName = ""
    optimizer_name: ClassName = ""

    # The code itself, which is None in a run that was read from a file.
    template: Sequential | None = Field(default=None, exclude=True, repr=False)
    loss: Loss | None = Field(default=None, exclude=True, repr=False)
    optimizer_type: type[Optimizer] | None = Field(default=None, exclude=True, repr=False)

    def __bool__(self) -> bool:
        return bool(self.model or self.loss_name or self.optimizer_name)

    @property
    def lacks_model(self) -> bool:
        return self.model is not None and self.template is None

    @property
    def is_shardable(self) -> bool:
        """A user's layer or loss may relate the examples of a batch, or hold state, so it gets each batch whole."""
        return not (self.loss_name or (self.template and find_user_layers(self.template)))

    def get_architecture(self, input_shape: Shape, output_count: int, settings: Settings) -> CustomArchitecture:
        return _get_architecture(
            input_shape,
            settings.hidden,
            output_count,
            settings.activation,
            settings.output,
            description=self.model,
            template=self.template,
        )

    def list_replaced_settings(self) -> set[str]:
        """Return the names of the settings whose values had no effect on the run."""
        names = {*MODEL_SETTINGS} if self.model else set()
        return names | {*["cost"] * bool(self.loss_name), *["optimizer"] * bool(self.optimizer_name)}

    def describe_parts(self) -> str:
        """Return text such as "model (Linear → Swish → Linear) and loss (FocalLoss)"."""
        names = [layer.name for layer in self.model.layers] if self.model else []
        layers = " → ".join(names[:MAX_LISTED_LAYERS]) + " → …" * (len(names) > MAX_LISTED_LAYERS)
        parts = {"model": layers, "loss": self.loss_name, "optimizer": self.optimizer_name}
        return " and ".join(f"{part} ({name})" for part, name in parts.items() if name)

    def describe_requirement(self) -> str:
        """Return what a run from a file needs in order to predict."""
        return (
            f"This run has its own {self.describe_parts()}, written in Python, and a run file holds no code. To use "
            "its weights, call nnstudio.load_run(path, model=...) with that model."
        )

    def require_model(self) -> None:
        if self.lacks_model:
            raise InputError(self.describe_requirement(), code="needs-code")

    def require_loss(self) -> Loss:
        if self.loss is None:
            message = f"This needs the run's own loss, {self.loss_name}, and a run file holds no code."
            raise InputError(message, code="needs-code")
        return self.loss

    def require_absent(self, purpose: str) -> None:
        """Raise `InputError` if there is custom code. `purpose`, such as "Steps", is what only settings can serve."""
        if self:
            message = f"{purpose} needs a run that its settings describe. This one has its own {self.describe_parts()}."
            raise InputError(message, code="needs-code")
