"""The frame: features, actions and errors."""

from workbench.ui.features import appearance


def test_a_feature_that_fails_is_reported_and_the_rest_start(make_window, monkeypatch):
    monkeypatch.setattr(appearance, "install", lambda context: 1 / 0)
    context = make_window().context
    assert "The appearance feature could not start: division by zero" in context.notices.texts()
    assert "file.open" in context.actions and "theme.dark" not in context.actions
