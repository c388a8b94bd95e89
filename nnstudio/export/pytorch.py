"""A PyTorch script that repeats a run, from a data file beside it. Text from users enters it only through `repr`."""

from copy import replace
from math import ceil
from pathlib import Path
from textwrap import fill

from nnstudio.data.dataset import Dataset
from nnstudio.data.preprocessing.image import ImagePreprocessor
from nnstudio.errors import InputError
from nnstudio.export.pytorch_data import choose_data_path, encode_script_data, load_training_data
from nnstudio.export.pytorch_layers import LayerWriter
from nnstudio.export.pytorch_loss import generate_loss_lines
from nnstudio.export.reproduction import require_reproducible_settings
from nnstudio.export.templates import render_template
from nnstudio.nn.containers import Sequential
from nnstudio.nn.layers.dropout import Dropout
from nnstudio.nn.layers.reshaping import Flatten, Unflatten
from nnstudio.storage.files import check_writable, write_atomically
from nnstudio.training.run import Run
from nnstudio.training.run_training import initialize_run
from nnstudio.training.settings import Settings
from nnstudio.training.transfer.head import FeatureExtraction, detach_head

SCHEDULE_FACTORS = {"constant": "1", "linear": "1 - progress", "cosine": "(1 + math.cos(math.pi * progress)) / 2"}
OPTIMIZER_CALLS = {
    "sgd": "torch.optim.SGD(groups, LEARNING_RATE)",
    "momentum": "torch.optim.SGD(groups, LEARNING_RATE, momentum=0.9)",
    "adam": "torch.optim.Adam(groups, LEARNING_RATE)",
}
# By setting, in the order in which they apply. Each function has a template of its name.
AUGMENTATIONS = {"random_flip": "flip_images", "random_shift": "shift_images", "distortion": "distort_images"}
IMPORTED_MODULES = ("torch", "numpy", "code", "copy", "numbers", "random")  # those that are also likely file names
INTERRUPTED_STATUSES = ("stopped", "unfinished")


def write_pytorch_script(run: Run, path: Path, dataset: Dataset | None = None) -> list[Path]:
    """Write the script to `path`, and its data file beside it. Without `dataset`, the run's source is read again."""
    check_writable(path)
    if path.stem in IMPORTED_MODULES:
        message = f"{path}: Python would import the script in place of the module {path.stem}. Choose another name."
        raise InputError(message, code="invalid-value")
    data_path = choose_data_path(path)
    script = encode_pytorch_script(run, data_path.name)
    dataset = load_training_data(run, dataset)
    if run.backbone:
        run, dataset = detach_head(run), FeatureExtraction(run, dataset).compute_dataset()
    data = encode_script_data(run, dataset, build_initial_model(run))
    is_new = not data_path.exists()
    write_atomically(data_path, data)
    try:
        write_atomically(path, script)
    except InputError:
        if is_new:
            data_path.unlink()
        raise
    return [path, data_path]


def build_initial_model(run: Run) -> Sequential:
    """Return the script's layers, with the weights that `run` started from. They take images unflattened."""
    model = initialize_run(replace(run, parameters=None)).build_model()
    layers = [layer for layer in model.layers if _uses_dropout(run.settings) or not isinstance(layer, Dropout)]
    if isinstance(layers[0], Unflatten):
        return Sequential(*layers[1:])
    return Sequential(Flatten(), *layers) if len(run.architecture.input_shape) > 1 else Sequential(*layers)


def encode_pytorch_script(run: Run, data_name: str) -> bytes:
    settings, writer = require_reproducible_settings(run), LayerWriter()
    omissions, run = _list_omissions(run), detach_head(run) if run.backbone else run
    layers = writer.format_layer(build_initial_model(run), run.architecture.input_shape)
    overrides: dict[int, dict[str, float]] = {}
    for override in settings.overrides:
        overrides.setdefault(override.step, {})[override.name] = override.value
    has_schedule = settings.schedule != "constant" or settings.warmup > 0
    is_rate_constant = not (has_schedule or any("learning_rate" in values for values in overrides.values()))
    if settings.optimizer == "muon" or (settings.optimizer == "momentum" and not is_rate_constant):
        writer.define_class(settings.optimizer)
    is_interrupted = run.status in INTERRUPTED_STATUSES
    return render_template(
        "pytorch/script.py.jinja",
        run=run,
        settings=settings,
        data_name=data_name,
        is_image=isinstance(run.preprocessor, ImagePreprocessor),
        omissions=[fill(text, 116, initial_indent="- ", subsequent_indent="  ") for text in omissions],
        epoch_count=ceil(run.epoch) if is_interrupted else settings.epochs,
        stop_step=run.step_count if is_interrupted else None,
        patience=0 if is_interrupted else settings.patience,  # an interrupted run keeps its last weights
        uses_dropout=_uses_dropout(settings) or "transformer_block" in writer.classes,
        augmentations=_list_augmentations(settings),
        overrides=overrides,
        layers=layers,
        classes=writer.classes,
        loss_lines=generate_loss_lines(settings.cost, settings.output),
        optimizer_call=OPTIMIZER_CALLS.get(settings.optimizer),
        schedule_factor=SCHEDULE_FACTORS[settings.schedule] if has_schedule else None,
    ).encode()


def _uses_dropout(settings: Settings) -> bool:
    return settings.dropout > 0 or any(override.name == "dropout" for override in settings.overrides)


def _list_augmentations(settings: Settings) -> list[str]:
    return [function for name, function in AUGMENTATIONS.items() if getattr(settings, name)]


def _list_omissions(run: Run) -> list[str]:
    settings = run.settings
    conditions = {
        "Reading and splitting the original data: the data file holds the result.": True,
        "The frozen ResNet-18: the data file holds its 512 features of each image, on which the new layers train.": (
            run.backbone
        ),
        "The run's dropout masks: PyTorch draws its own, so the result differs as another seed's would.": (
            _uses_dropout(settings)
        ),
        "The run's random augmentations: similar ones are drawn, so the result differs as another seed's would.": (
            _list_augmentations(settings)
        ),
        "Adding label noise: the training targets already have it.": settings.label_noise,
        "Generating pen styles and scribbles: the training split already has them.": (
            settings.pen_styles or settings.scribbles
        ),
        "Your drawings as they were in training: the training split has them as they were at the export.": (
            settings.my_drawings
        ),
        "Stopping at an overflow: the run diverged, and this script trains on.": run.status == "diverged",
    }
    return [text for text, applies in conditions.items() if applies]
