"""The main states of the window, for tests that check a property in all of them."""

from nnstudio.analysis.units import Unit
from nnstudio.gui.app.pages import Page
from tests.helpers import SEVEN, make_fruit_rows, write_rows


def visit_main_states(user):
    """Put the window into each of its main states in turn, and yield a name for each."""
    yield "first screen"
    user.press_shortcut("Ctrl+,")  # presentation mode hides the settings
    yield "first screen, with the settings"
    user.set_fields(activation="Type your own")
    yield "a typed activation"
    user.draw_strokes(SEVEN)
    user.set_fields(
        preset="convolutional", cost="cross-entropy", output="softmax", train_size=200, test_size=100, epochs=2
    )
    user.click_widget("more")
    user.click_widget("step")
    user.wait_until(lambda: user.runs[0].step_count)
    user.wait_until_paused()
    yield "paused"
    user.click_widget("pause")
    user.wait_until_idle()
    for unit in (Unit(0, 0), Unit(3, 1), Unit(5, 1)):
        user.window.network.select_unit(unit)
        yield unit
    for page in (Page.LAYERS, Page.MAP, Page.ERRORS, Page.DATA, Page.RUNS):
        user.window.navigator.show_page(page)
        yield page
    user.find_widget("batch_loss").click()
    user.window.navigator.show_page(Page.NETWORK)
    user.set_fields(epochs=3)
    yield "an untrained network, and the batch loss"
    user.set_fields(model="conv")
    yield "a run with other settings"
    user.window.layers.show_page("layers")
    user.window.navigator.show_page(Page.LAYERS)
    yield "Gradients"
    user.window.navigator.show_page(Page.ERRORS)
    for view_name in ("adversarial", "confidence"):
        user.window.errors.pages.show_page(view_name)
        yield view_name
    user.window.navigator.show_page(Page.COSTS)
    user.set_fields(formula="-y*(1-a)^2*ln(a)")
    yield "Costs"
    user.find_widget("lab_view").setCurrentIndex(1)
    yield "Landscape"
    user.window.navigator.show_page(Page.STEPS)
    yield "Steps, of the clicked unit"
    user.set_fields(shape="2 → 3 → 2")
    user.window.steps.phase_tabs.setCurrentIndex(2)
    yield "Steps"
    user.open_tab("Lessons")
    yield "Lessons"
    user.open_tab("Settings")
    user.window.navigator.show_page(Page.NETWORK)
    user.set_fields(preset="quick", data="Moons")
    user.wait_until_idle()
    for _ in range(4):
        user.click_widget("more_classes")
        user.wait_until_refreshed()
    yield "points"
    user.state.settings.edit_setting("hidden", "none")
    user.click_widget("x1x2")
    yield "one neuron"
    user.drop_files(write_rows(user.state.runs.store.directory.parent / "t.csv", make_fruit_rows()))
    user.wait_until_idle()
    yield "a table"
    user.set_fields(preset="quick", data="Uneven")
    user.wait_until_idle()
    yield "a curve"
    user.set_fields(cost="gaussian", epochs=2)
    user.trigger_action("train")
    user.wait_until_idle()
    yield "a fitted curve, with its band"


def visit_lesson_pages(user):
    """Open every page of every bundled lesson in turn, without training, and yield a name for each."""
    user.press_shortcut("Ctrl+3")
    lessons = user.state.lessons
    while True:
        yield f"{lessons.current.title}, page {lessons.page_index + 1}"
        if not user.find_widget("next_lesson").isEnabled():
            return
        user.click_widget("next_lesson")
