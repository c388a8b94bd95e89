"""What a model computes and how its training went: traces, ablation, saliency, calibration and diagnosis."""
