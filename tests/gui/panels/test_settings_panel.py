from PySide6.QtWidgets import QLabel


def test_preset_sizes_survive_a_restart_after_its_file_is_deleted(launch, tmp_path):
    (path := tmp_path / "all.toml").write_text("validation-size = 0\ncost = 'quadratic'\noutput = 'linear'")
    user = launch()
    user.drop_files(path)
    settings = user.state.settings.values
    user.window.close()
    path.unlink()
    run = launch().state.settings.next_run
    assert (run.settings, run.split_sizes.train) == (settings, 60_000)


def test_settings_that_do_not_apply_to_the_dataset_are_hidden(user):
    def list_visible_controls():
        panel = user.window.settings
        headings = [label.text().lower() for label in panel.findChildren(QLabel) if label.isVisibleTo(panel)]
        names = [
            name for name in ("distortion", "scribbles", "made_inputs", "l2") if panel.fields[name].isVisibleTo(panel)
        ]
        return names, "real handwriting" in headings

    user.click_widget("more")
    assert list_visible_controls() == (["distortion", "scribbles", "l2"], True)
    user.set_fields(data="XOR")
    user.wait_until_idle()
    assert list_visible_controls() == (["made_inputs", "l2"], False)
    user.trigger_action("use_mnist")
    user.wait_until_idle()
    assert list_visible_controls() == (["distortion", "scribbles", "l2"], True)
