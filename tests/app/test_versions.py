from tests.support import click, go_to, idle, until
from tests.teaching.cube_versions import Version, cube_dataset


def test_a_worse_model_is_neither_live_nor_the_base_until_it_is_chosen(window, qtbot):
    workspace, state, train = cube_dataset(), window.state, window.train_page
    good = Version(workspace).finished()
    state.dataset.open(workspace.root)
    idle(qtbot, window)
    state.trainer.follow(Version(state.dataset.workspace, is_blind=True))
    until(qtbot, lambda: not state.trainer.is_running)
    go_to(qtbot, window, "train")
    assert state.live.model is None and train.verdict.worse.text().startswith('Worse than "cubes"')
    worse = train.models.chosen
    assert worse != good and train.models.currentItem().text(0).endswith("(held back)")
    assert train.verdict.worse.isVisible() and train.choices.base.currentData() == str(good.checkpoint)
    click(qtbot, train.make_live)
    until(qtbot, lambda: state.live.model == worse.model)
    assert train.choices.base.currentData() == str(worse.checkpoint)
    assert "held back" not in train.models.currentItem().text(0)
