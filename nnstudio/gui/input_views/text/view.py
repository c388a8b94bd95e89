"""The input view for a language model."""

from itertools import islice

import numpy as np
from PySide6.QtWidgets import QSizePolicy

from nnstudio.analysis.generation import LanguageModel, apply_temperature
from nnstudio.data.preprocessing.base import Preprocessor
from nnstudio.data.preprocessing.text import TextPreprocessor
from nnstudio.gui.input_views.base import InputView, ViewContext
from nnstudio.gui.input_views.text.bars import MAX_ROWS, CharacterBars
from nnstudio.gui.input_views.text.editor import PromptEditor
from nnstudio.gui.widgets.controls import Slider, create_button, describe_widget
from nnstudio.gui.widgets.labels import MUTED, ElidedLabel, Label
from nnstudio.gui.widgets.layout import create_column, create_row
from nnstudio.nn.arrays import Array
from nnstudio.progress import ProgressCallback
from nnstudio.tasks.next_token import format_character
from nnstudio.training.run import Run

GENERATE_JOB = "generate"
SAMPLE_LENGTH, GENERATED_LENGTH = 120, 400  # characters: while training, and after Generate
STEPS_PER_DEGREE, MAX_SLIDER_TEMPERATURE = 10, 2
HEADING_LENGTH = 8  # characters of the prompt


class TextInputView(InputView):
    """The bars are computed on the window's thread, and generated text in a background job."""

    title = "Write"
    fills_card = True
    refresh_interval_ms = 250

    def __init__(self, context: ViewContext) -> None:
        super().__init__(context)
        self._seed = 0  # fixed between presses of Generate, so that samples differ only by the weights
        self._run_id = ""
        self._is_sampling = False  # whether the generated text follows the weights
        self._sampled_key: object = None
        self._bars_key: object = None
        context.text.prompt_changed.connect(context.input_model.changed)

    def build_widgets(self) -> None:
        self.editor = describe_widget(PromptEditor(), "Prompt", object_name="prompt")
        self.editor.setMinimumHeight(3 * self.fontMetrics().height())
        self.editor.edited.connect(self._read_prompt)
        button = create_button("Generate", self._generate_text, "Continue the prompt", "generate", "primary")
        tooltip = "Divides the logits. At 0 the likeliest character is always chosen; above 1, unlikely ones gain."
        slider = Slider(0, MAX_SLIDER_TEMPERATURE * STEPS_PER_DEGREE)
        self._slider = describe_widget(slider, "Temperature", tooltip, "temperature")
        slider.setValue(STEPS_PER_DEGREE)
        slider.valueChanged.connect(self._apply_temperature)
        self._temperature_label, self._heading = Label("", MUTED, 0.88, wrap=False), ElidedLabel(scale=0.92, bold=True)
        self.bars = CharacterBars()
        temperature = create_column(self._temperature_label, slider, spacing=0)
        controls = create_row(button, temperature, spacing=12, expanding=temperature)
        layout = create_column(self.editor, controls, self._heading, self.bars, parent=self, spacing=6)
        layout.setStretchFactor(self.editor, 1)
        layout.setStretchFactor(self.bars, 1)
        self.editor.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    @property
    def temperature(self) -> float:
        return self._slider.value() / STEPS_PER_DEGREE

    @staticmethod
    def supports(preprocessor: Preprocessor) -> bool:
        return isinstance(preprocessor, TextPreprocessor)

    def get_input(self, run: Run) -> Array:
        assert isinstance(run.preprocessor, TextPreprocessor)
        window: Array = run.preprocessor.arrange_prompt(self._context.text.prompt)[0]
        return window

    def get_label(self, run: Run) -> str | None:
        return None

    def show_input(self, run: Run) -> None:
        self.ensure_built()
        text = self._context.text
        if run.id != self._run_id or text.prompt != self.editor.prompt:
            self._run_id = run.id
            self._discard_generated_text()
        self._is_sampling |= run.is_active and run is not self._context.active_network.untrained_run
        if not run.is_active or (run.id, text.prompt, self.temperature) != self._bars_key:
            self._update_bars()  # new weights alone can wait for the next refresh, which leaves the CPU to training
        self.schedule_refresh()

    def _update_bars(self) -> None:
        text = self._context.text
        model, self._bars_key = text.get_model(), (self._run_id, text.prompt, self.temperature)
        probabilities = apply_temperature(model.compute_logits(text.prompt), self.temperature)
        tokens, vocabulary = np.argsort(-probabilities, kind="stable")[:MAX_ROWS], model.preprocessor.vocabulary
        self.bars.set_probabilities({format_character(vocabulary[token]): probabilities[token] for token in tokens})
        ending = "…" * (len(text.prompt) > HEADING_LENGTH) + text.prompt[-HEADING_LENGTH:].replace("\n", "↵")
        self._heading.setText(f"After “{ending}”" if ending else "The first character")
        self._temperature_label.setText(f"Temperature {self.temperature:.1f}")

    def refresh(self) -> None:
        self.editor.update_colors()
        context, run = self._context, self._context.active_network.run
        if not context.text.is_active:
            return
        self._update_bars()
        if not self._is_sampling or self._get_sample_key(run) == self._sampled_key:
            return
        if context.jobs.can_start(GENERATE_JOB) and not self.editor.textCursor().hasSelection():
            self._start_generation(run, SAMPLE_LENGTH if run.is_active else GENERATED_LENGTH)
        elif run.is_active or context.jobs.is_running(GENERATE_JOB):
            self.schedule_refresh()  # retry when the running job and the budget allow

    def focus_input(self) -> None:
        self.editor.setFocus()

    def undo_edit(self) -> None:
        self.editor.undo_edit()

    def clear_input(self) -> None:
        self._discard_generated_text()
        self._context.text.set_prompt("")

    def show_sample(self) -> None:
        self._generate_text()

    def _get_sample_key(self, run: Run) -> object:
        return run.id, run.step_count, run.is_active, self.temperature

    def _discard_generated_text(self) -> None:
        self._stop_sampling()
        self.editor.show_text(self._context.text.prompt, "")

    def _read_prompt(self, prompt: str) -> None:
        self._stop_sampling()
        self._context.text.set_prompt(prompt)
        self._context.notifier.report_action("type-prompt")

    def _stop_sampling(self) -> None:
        self._context.jobs.cancel(GENERATE_JOB)
        self._is_sampling, self._sampled_key = False, None

    def _apply_temperature(self) -> None:
        self.show_input(self._context.active_network.run)
        self._context.notifier.report_action("change-temperature")

    def _generate_text(self) -> None:
        self._seed, self._is_sampling = self._seed + 1, True
        self._start_generation(self._context.active_network.run, GENERATED_LENGTH)
        self._context.notifier.report_action("generate")

    def _start_generation(self, run: Run, length: int) -> None:
        prompt, temperature, rng = self._context.text.prompt, self.temperature, np.random.default_rng(self._seed)
        self._sampled_key = self._get_sample_key(run)

        def generate(report_progress: ProgressCallback) -> str:
            text = ""
            for character in islice(LanguageModel(run).iter_characters(prompt, temperature, rng), length):
                text += character
                report_progress(len(text) / length)  # raises if the job was cancelled
            return text

        self._context.jobs.start(GENERATE_JOB, generate, lambda text: self.editor.show_text(prompt, text))
