import numpy as np

from nnstudio.training.label_noise import apply_label_noise
from tests.helpers import plan_small_run, train_small_run


def test_label_noise_corrupts_its_fraction_of_training_labels_only(small_mnist):
    run = plan_small_run(small_mnist, label_noise=0.4)
    noisy_targets = apply_label_noise(run, small_mnist).targets
    assert np.count_nonzero(noisy_targets != small_mnist.train_validation.targets[:500]) == 200
    all_wrong = train_small_run(small_mnist, label_noise=1, epochs=8)
    assert all_wrong.get_final_metric("validation_accuracy") < 0.1 < all_wrong.get_final_metric("train_accuracy")
