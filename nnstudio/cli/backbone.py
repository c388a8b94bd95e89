"""The flag --backbone, and the preparation of runs that have a pretrained backbone."""

import argparse
from contextlib import closing
from pathlib import Path

from nnstudio.cli.output import print_message, show_progress_bar
from nnstudio.storage.backbone import install_weights
from nnstudio.training.planning import TrainingPlan
from nnstudio.training.transfer.download import describe_download, download_weights
from nnstudio.training.transfer.features import enable_disk_cache
from nnstudio.training.transfer.head import FeatureExtraction
from nnstudio.training.transfer.weights import WEIGHTS_FILE_NAME, has_weights, load_state


def add_backbone_flag(parser: argparse.ArgumentParser) -> None:
    help_text = f"a directory with the {WEIGHTS_FILE_NAME} of resnet18, in place of the download; needed only once"
    parser.add_argument("--backbone", type=Path, metavar="DIRECTORY", help=help_text)


def apply_backbone_flag(arguments: argparse.Namespace) -> None:
    enable_disk_cache()
    if directory := getattr(arguments, "backbone", None):
        install_weights(directory)


def prepare_backbone(plan: TrainingPlan) -> None:
    """If runs of `plan` have a backbone, download its weights if they are absent, and compute the features."""
    runs = {run.split_sizes: run for run in plan.runs if run.backbone}.values()
    if runs and not has_weights():
        print_message(f"Downloading {describe_download()}. This happens once.")
        try:
            with show_progress_bar("Downloading") as report_progress:
                download_weights(report_progress)
        except KeyboardInterrupt:
            print_message("The download was cancelled, and nothing was trained. Run the command again to retry.")
            raise
    for run in runs:
        load_state(run.backbone)  # reports wrong weights, even if all features are cached
        fractions = FeatureExtraction(run, plan.dataset).iter_progress()
        with closing(fractions), show_progress_bar("Computing features") as report_progress:
            for fraction in fractions:
                report_progress(fraction)
