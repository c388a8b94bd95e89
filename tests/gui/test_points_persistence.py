"""Points placed by hand, and their undo history, survive a restart."""

from pathlib import Path

from nnstudio.data.dataset import DataSource
from nnstudio.data.synthetic.points import Point
from nnstudio.storage.custom_points import MAX_HISTORY_LENGTH, PointsStore, trim_history

COORDINATES = [(-2, 2), (1, 1), (2, -1)]


def select_dataset(user, title):
    user.set_fields(data=title)
    user.wait_until_idle()
    return user


def add_points(user, coordinates):
    select_dataset(user, "Blobs").click_widget("clear_points")
    for position in coordinates:
        user.drag_in_plane([position])
    return user


def get_coordinates(points):
    return [(round(point.x, 1), round(point.y, 1)) for point in points]


def test_points_are_restored_at_the_next_launch(launch):
    add_points(launch(), COORDINATES).window.close()
    user = select_dataset(launch(), "Own points")
    assert get_coordinates(user.state.points.current_points) == COORDINATES
    assert user.find_widget("boundary").isVisible() and len(user.find_widget("boundary").positions) == len(COORDINATES)


def test_points_are_saved_while_the_window_is_open(user):
    add_points(user, COORDINATES).wait_until_idle()
    assert get_coordinates(PointsStore().load_state().own.points) == COORDINATES


def test_clear_is_undone_after_a_restart(launch):
    user = add_points(launch(), COORDINATES)
    user.click_widget("clear_points")
    user.window.close()
    user = select_dataset(launch(), "Own points")
    assert not user.state.points.current_points
    user.trigger_action("undo")
    user.window.close()
    assert get_coordinates(select_dataset(launch(), "Own points").state.points.current_points) == COORDINATES


def test_points_replaced_by_editing_another_set_are_restored_after_a_restart(launch):
    add_points(launch(), COORDINATES).window.close()
    user = select_dataset(launch(), "Circle")
    user.drag_in_plane([(2.8, 2.8)])
    user.window.close()
    user = select_dataset(launch(), "Own points")
    assert len(user.state.points.current_points) == 401
    user.trigger_action("undo")
    assert user.find_widget("data").currentText() == "Circle"
    user.trigger_action("undo")
    assert get_coordinates(user.state.points.current_points) == COORDINATES


def test_a_second_window_does_not_overwrite_the_points_of_the_first(launch):
    first, second = launch(), launch()
    add_points(first, COORDINATES).window.close()
    add_points(second, [(0, 0)]).window.close()
    stored = [get_coordinates(source.points) for source in PointsStore().load_state().list_custom_sources()]
    assert COORDINATES in stored and stored[-1] == [(0, 0)]


def test_placing_many_points_does_not_evict_a_cleared_set():
    cleared = DataSource(path=Path("points:own"), points=(Point(-1, -1, 1),))
    points = [Point(index / 100, 0, 0) for index in range(MAX_HISTORY_LENGTH + 20)]
    additions = [DataSource(path=cleared.path, points=points[:count]) for count in range(len(points))]
    history = trim_history([cleared, *additions])
    assert (len(history), history[0], history[-50:]) == (MAX_HISTORY_LENGTH, cleared, additions[-50:])
