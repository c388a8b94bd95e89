"""The built-in costs, as users choose them: for each output function, the `Loss` that trains and its description."""

from dataclasses import dataclass

from nnstudio.nn import losses
from nnstudio.nn.expressions.tree import Node

CANONICAL_DELTA = "a − y"


@dataclass(frozen=True)
class CostVariant:
    """A cost on one output function.

    `pytorch` and `tensorflow` compute the same mean over a batch of n examples with k classes. The frameworks' own
    reductions differ from call to call, and an omitted factor would act as a change of the learning rate.
    """

    loss: losses.Loss
    delta_formula: str
    remark: str
    pytorch: str = ""
    tensorflow: str = ""
    warning: str = ""  # for a typed expression that is probably a mistake

    @property
    def is_canonical(self) -> bool:
        """Whether this is a built-in cost on the output function that gives δ = a − y."""
        return self.remark == CANONICAL_REMARK


@dataclass(frozen=True)
class Cost:
    formula: str  # markup: a_{label} is a subscript, a^{2} a power, and {1/2} a fraction
    outputs: dict[str, CostVariant]  # by the name of the output function, the default first
    restriction: str = ""  # why the cost is undefined on the other output functions
    expression: Node | None = None  # the loss of one output, if the cost is an expression
    predicts_sigma: bool = False  # whether the model needs a second output, for ln σ

    @property
    def default_output(self) -> str:
        return next(iter(self.outputs))


CANONICAL_REMARK = "A suited pair: the worse the prediction, the faster it learns."
QUADRATIC_EQUIVALENTS = {"pytorch": "MSELoss()(a, y) * k / 2", "tensorflow": "l2_loss(a - y) / n"}

BUILT_IN_COSTS = {
    "quadratic": Cost(
        formula="{1/2} ‖y − a‖^{2}",
        outputs={
            "sigmoid": CostVariant(
                loss=losses.SigmoidQuadraticLoss(),
                delta_formula="(a − y) σ′(z)",
                remark="σ′(z) is near 0 when a unit is badly wrong, so it learns slowly then.",
                **QUADRATIC_EQUIVALENTS,
            ),
            "softmax": CostVariant(
                loss=losses.SoftmaxQuadraticLoss(),
                delta_formula="a (g − Σ a g),  g = a − y",
                remark="The factor a is near 0 for a missed class, so it learns slowly then.",
                **QUADRATIC_EQUIVALENTS,
            ),
            "linear": CostVariant(losses.QuadraticLoss(), CANONICAL_DELTA, CANONICAL_REMARK, **QUADRATIC_EQUIVALENTS),
        },
    ),
    "cross-entropy": Cost(
        formula="−Σ [y ln a + (1 − y) ln(1 − a)]",
        outputs={
            "sigmoid": CostVariant(
                loss=losses.SigmoidCrossEntropyLoss(),
                delta_formula=CANONICAL_DELTA,
                remark=CANONICAL_REMARK,
                pytorch="BCEWithLogitsLoss()(z, y) * k",
                tensorflow="reduce_sum(sigmoid_cross_entropy_with_logits(y, z)) / n",
            ),
            "softmax": CostVariant(
                loss=losses.SoftmaxCrossEntropyLoss(),
                delta_formula="a − y + r − a Σr,  r = {(1 − y) a/1 − a}",
                remark=(
                    "Not a − y: a wrong class is penalised twice. "
                    "The cross-entropy of most courses is our log-likelihood."
                ),
                # ln(a / (1 − a)) is z minus the log-sum-exp of the other logits. BCELoss fails once a rounds to 1.
                pytorch="BCEWithLogitsLoss()(z - logsumexp(z[:, None] - 1e9 * eye(k), 2), y) * k",
                tensorflow=(
                    "reduce_sum(sigmoid_cross_entropy_with_logits("
                    "y, z - reduce_logsumexp(z[:, None] - 1e9 * eye(k), 2))) / n"
                ),
            ),
        },
        restriction="it takes the logarithms of a and 1 − a, so every output must lie between 0 and 1",
    ),
    "log-likelihood": Cost(
        formula="−ln a_{label}",
        outputs={
            "softmax": CostVariant(
                loss=losses.LogLikelihoodLoss(),
                delta_formula=CANONICAL_DELTA,
                remark=CANONICAL_REMARK,
                pytorch="CrossEntropyLoss()(z, y)",
                tensorflow="reduce_mean(softmax_cross_entropy_with_logits(y, z))",
            )
        },
        restriction=(
            "it looks only at the right class, so unless the outputs sum to 1 the network can just raise them all"
        ),
    ),
    "double-softmax": Cost(
        formula="−ln softmax(a)_{label}",
        outputs={
            "softmax": CostVariant(
                loss=losses.DoubleSoftmaxLoss(),
                delta_formula="a (g − Σ a g),  g = softmax(a) − y",
                remark="A common mistake: probabilities are passed where logits are expected.",
                pytorch="CrossEntropyLoss()(a, y)",
                tensorflow="reduce_mean(softmax_cross_entropy_with_logits(y, a))",
            )
        },
        restriction="it is the mistake of applying softmax to outputs that have already been through one",
    ),
}

REGRESSION_COSTS = {
    "huber": Cost(
        formula="{1/2} r^{2} if |r| ≤ 1, else |r| − {1/2},  r = a − y",
        outputs={
            "linear": CostVariant(
                loss=losses.HuberLoss(),
                delta_formula="min(1, max(−1, a − y))",
                remark="Quadratic near the target and absolute far from it, so an outlier's pull is limited.",
                pytorch="HuberLoss()(a, y) * k",
                tensorflow="reduce_mean(huber(y, a)) * k",
            )
        },
        restriction="it differs from the quadratic cost only where a is more than 1 from y",
    ),
    "gaussian": Cost(
        formula="{(μ − y)²/2σ²} + ln σ",
        outputs={
            "linear": CostVariant(
                loss=losses.GaussianLoss(),
                delta_formula="{μ − y/σ²}",
                remark="A second output predicts ln σ, so noisy examples pull less, and predictions get a 95% band.",
                pytorch="GaussianNLLLoss(eps=0)(z[:, 0], y[:, 0], (2 * z[:, 1]).exp())",
                tensorflow="reduce_mean(l2_loss((z[:, 0] - y[:, 0]) / exp(z[:, 1])) / n + z[:, 1])",
            )
        },
        restriction="its outputs, the mean μ and ln σ, can be any numbers",
        predicts_sigma=True,
    ),
}
