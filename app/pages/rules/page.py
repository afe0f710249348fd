"""The source's rules as sentences, beside its picture."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QCheckBox, QFrame, QStackedWidget, QWidget

from app.pages.rules.editor import RuleEditor
from app.pages.rules.wording import sentence
from app.state.app_state import AppState
from app.state.live_rules import LiveRules, variables_of
from app.state.watch_command import caveats, watch_command
from app.widgets.controls import (
    ask_save_path,
    button,
    clear,
    column,
    confirm,
    frame,
    label,
    row,
    scrolling,
    tab_in_order,
)
from app.widgets.live_view import LiveView
from teachcam.live.actions import Publish
from teachcam.live.outputs.broker import PASSWORD_VARIABLE
from teachcam.live.regions import Line, Zone
from teachcam.live.rules.rule import Rule
from teachcam.live.sources.stills import Stills
from teachcam.system.quoting import shell_line

PICTURE_SIZE = 360, 280
INVITATION = (
    "A rule makes something happen when the camera sees something. It can beep if the drill is not back in ten "
    "minutes, light an Arduino's LED, or take a picture of whoever crosses a line."
)
ABOUT_RULES = "These rules run on every page, for as long as this source is on show."


class RuleCard(QFrame):
    def __init__(self, rule: Rule, rules: LiveRules, edit: Callable[[Rule], object]) -> None:
        super().__init__()
        self.setObjectName("rule")
        self.rule, self._rules = rule, rules
        self.is_on = QCheckBox("On")
        self.is_on.clicked.connect(lambda: rules.switch(rule.name, self.is_on.isChecked()))
        self.change, self.delete = button("Change", lambda: edit(self.rule)), button("Delete", self._ask_delete)
        for each in (self.is_on, self.change, self.delete):
            each.setAccessibleName(f"{each.text()}: {rule.name}")
        self.sentence, self.status = label(), label(role="muted")
        top = row(label(rule.name, "rule"), self.is_on, self.change, self.delete)
        top.setStretch(0, 1)
        self.setLayout(column(top, self.sentence, self.status, margin=12, spacing=4))

    def show_rule(self, rule: Rule) -> None:
        self.rule, outputs = rule, self._rules.outputs
        self.is_on.setChecked(rule.is_enabled)
        self.sentence.setText(sentence(rule))
        if not rule.is_enabled:
            words = ["It is switched off."]
        elif misfit := self._rules.misfit(rule.when):
            words = ["It is waiting.", misfit]
        else:
            last = outputs.last_fired.get(rule.name)
            fired = time.strftime("It last fired on %A at %H:%M:%S.", time.localtime(last)) if last else ""
            words = [fired or "It has not fired yet.", *dict.fromkeys(map(outputs.trouble, rule.do))]
        self.status.setText(" ".join(filter(None, words)))

    def _ask_delete(self) -> None:
        if confirm(self, "Delete the rule", f'Delete the rule "{self.rule.name}"?'):
            self._rules.remove(self.rule.name)


class RulesPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._live, self._rules = state, state.live, state.rules
        self.cards: list[RuleCard] = []
        self.editor: RuleEditor | None = None
        self.title, self._about, self._cards = label(role="title"), label(role="muted"), column()
        self.new = button("New rule", partial(self._edit, None), "primary")
        self.save = button("Save as a file…", self._ask_save, tip="For teachcam watch, which runs them with no window")
        self.saved = label(role="muted")
        self.saved.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = row(self.new, self.save, None)
        overview = column(self.title, self._about, buttons, self.saved, self._cards, None, margin=18)
        self._stack = QStackedWidget()
        self._stack.addWidget(scrolling(frame("overview", overview)))

        self.view = LiveView(state.live)
        self.view.setFixedSize(*PICTURE_SIZE)
        regions = self.view.canvas.region_editor
        assert regions
        self.draw_zone = button("Draw a zone", partial(regions.draw, Zone))
        self.draw_line = button("Draw a line", partial(regions.draw, Line))
        advice = label("A rule can watch a part of the picture. Zones and lines are renamed on the Live page.", "muted")
        side = frame("panel", column(self.view, row(self.draw_zone, self.draw_line), advice, None, margin=14))
        side.setFixedWidth(PICTURE_SIZE[0] + 28)
        self.setLayout(row(self._stack, side, spacing=0))
        self.saved.hide()
        self._rules.changed.connect(self.saved.hide)
        for change in (self._rules.changed, self._live.source_changed):
            change.connect(self._refresh)
        self._live.ticked.connect(lambda: self._refresh() if self.isVisible() else None)
        self._refresh()

    def save_as(self, path: Path) -> None:
        try:
            self._rules.save_as(path)
        except OSError as error:
            self._state.messages.problem(error)
            return
        enabled = [rule for rule in self._rules.all if rule.is_enabled]
        running = [rule for rule in enabled if not self._rules.misfit(rule.when)]
        command, notes = watch_command(self._live, rules=path), list(caveats(self._live))
        if any(isinstance(action, Publish) for rule in running for action in rule.do):
            command += ["--mqtt", self._state.settings.broker or "mqtt://HOST"]
            notes.append(f"A broker's password goes in the environment variable {PASSWORD_VARIABLE}.")
        notes += [f"Put the webhook's secret address in the variable {name}." for name in sorted(variables_of(running))]
        notes += ["Rules that are waiting are switched off in it."] * (running != enabled)
        QApplication.clipboard().setText(shell_line(*command))
        self.saved.setText(" ".join([f"The command that runs {path.name} with no window is on the clipboard.", *notes]))
        self.saved.show()
        self._state.messages.notice(f"Saved {path}", path)

    def _ask_save(self) -> None:
        if path := ask_save_path(self, "Save the rules", "rules.yaml"):
            self.save_as(path)

    def _refresh(self) -> None:
        source, rules = self._live.pipeline.source, self._rules.all
        self.title.setText(f"Rules for {source.name}" if source else "Rules")
        about = ABOUT_RULES if rules else INVITATION
        self._about.setText("Rules do not run on still pictures." if isinstance(source, Stills) else about)
        self.new.setEnabled(source is not None)
        self.save.setEnabled(bool(rules))
        if [card.rule.name for card in self.cards] != [rule.name for rule in rules]:
            clear(self._cards)
            self.cards = [RuleCard(rule, self._rules, self._edit) for rule in rules]
            for card in self.cards:
                self._cards.addWidget(card)
            tab_in_order(self)
        for card, rule in zip(self.cards, rules, strict=True):
            card.show_rule(rule)

    def _edit(self, rule: Rule | None) -> None:
        self.editor = RuleEditor(self._state, rule)
        self.editor.finished.connect(self._close_editor)
        self._stack.setCurrentIndex(self._stack.addWidget(self.editor))
        tab_in_order(self)
        self.editor.when.subject.setFocus()

    def _close_editor(self) -> None:
        self._rules.outputs.end_trials()
        if self.editor:
            self._stack.removeWidget(self.editor)
            self.editor.deleteLater()
        self.editor = None
        self.new.setFocus()
