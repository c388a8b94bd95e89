"""The interface of a preprocessor. It is chosen when the data is read, fitted for each run, and stored with the run."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from nnstudio.data.examples import Examples, ExampleSequence
from nnstudio.nn.arrays import Array, Shape


class Preprocessor(BaseModel, ABC):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    kind: str  # as `--inputs` and `nnstudio describe` spell it
    supported_settings: ClassVar[tuple[str, ...]] = ()  # of those that depend on the kind of input

    @property
    @abstractmethod
    def example_noun(self) -> str:
        """A plural for messages, such as "rows"."""

    @property
    @abstractmethod
    def input_shape(self) -> Shape:
        """Of one example: (features,) or (channels, height, width)."""

    @abstractmethod
    def describe_input(self) -> str:
        """Return the size of one raw input, such as "28×28" or "4 features"."""

    @abstractmethod
    def is_compatible(self, other: object) -> bool:
        """Return whether raw inputs that were read for the preprocessor `other` mean the same to this one."""

    def fit(self, training: Examples, engineered_features: Collection[str] = ()) -> Self:
        """Return a preprocessor whose statistics are those of `training`."""
        return self

    def arrange_lazily(self, examples: Examples) -> ExampleSequence:
        """Return a dataset's `examples` as a model takes them. Only text needs arranging: into windows."""
        return examples

    def arrange_examples(self, examples: Examples) -> Examples:
        """Like `arrange_lazily`, but create all the examples at once."""
        return self.arrange_lazily(examples)[:]

    @abstractmethod
    def transform(self, inputs: Array) -> Array:
        """Return x, of shape (example_count, prod(input_shape)), for raw `inputs` with one row for each example."""

    @abstractmethod
    def find_blank_inputs(self, inputs: Array) -> Array:
        """Return a mask of the rows of `inputs` that hold nothing to predict from."""
