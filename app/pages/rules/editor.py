"""Making or changing one rule. Nothing runs until it is saved, except what is tried."""

import itertools
import re
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from app.pages.rules.action_forms import FORMS, ActionForm, text_field
from app.pages.rules.condition_form import ConditionForm, Duration
from app.pages.rules.wording import condition_words
from app.state.app_state import AppState
from app.widgets.controls import button, column, frame, label, row, scrolling, tab_in_order
from teachcam.errors import UserError
from teachcam.live.actions import Action
from teachcam.live.regions import MAX_NAME_LETTERS
from teachcam.live.rules.rule import MAX_ACTIONS, Numbers, Rule

TITLE_WIDTH = 130


class ActionRow(QWidget):
    def __init__(self, form: ActionForm, try_out: Callable[[Action], Callable[[], str]]) -> None:
        super().__init__()
        self.form, self._try_out = form, try_out
        self._outcome: Callable[[], str] = str
        self.try_it, self.remove = button("Try", self._try), button("Remove", lambda: None)
        for each in (self.try_it, self.remove):
            each.setAccessibleName(f"{each.text()}: {form.title}")
        self.outcome, title = label(role="muted"), label(form.title, wrap=False)
        title.setMinimumWidth(TITLE_WIDTH)
        parts = row(title, form, self.try_it, self.remove)
        parts.setStretch(1, 1)
        self.setLayout(column(parts, self.outcome, spacing=2))
        self.refresh()

    def refresh(self) -> None:
        self.outcome.setText(self._outcome())
        self.outcome.setVisible(bool(self.outcome.text()))

    def _try(self) -> None:
        try:
            self._outcome = self._try_out(self.form.read())
        except UserError as error:
            self._outcome = partial(str, error)
        self.refresh()


class RuleEditor(QWidget):
    finished = Signal()

    def __init__(self, state: AppState, rule: Rule | None) -> None:
        super().__init__()
        self._rules, self._before, self._file = state.rules, rule, state.rules.file
        tuning = state.live.pipeline.tuning
        first = next((name for name in tuning.names if name not in tuning.hidden), "")
        self.when = ConditionForm(state.live, rule.when if rule else Numbers(1, None, first))
        self.rows: list[ActionRow] = []
        self._rows = column()
        self.add = QPushButton("Add an action")
        self.add.setMenu(menu := QMenu(self))
        for form in FORMS.values():
            menu.addAction(form.title, partial(self._add_new, form))
        self.rest = Duration("Rest", rule.rest if rule else 0)
        is_named = rule and re.sub(r" \(\d+\)$", "", rule.name) != self._sentence_as_name
        self.name = text_field("Name", rule.name if rule and is_named else "")
        self.name.setMaxLength(MAX_NAME_LETTERS)
        self.name.returnPressed.connect(self._save)
        self.warning, self.problem = label(role="muted"), label(role="problem")
        self.save, self.cancel = button("Save", self._save, "primary"), button("Cancel", self.finished.emit)
        parts = (
            label("Change the rule" if rule else "New rule", "title"),
            *(label("When", "heading"), self.when, self.warning),
            *(label("Do this", "heading"), self._rows, row(self.add, None)),
            *(label("Then rest for", "heading"), row(self.rest, label("before it may fire again", wrap=False), None)),
            *(label("Name", "heading"), self.name, None),
        )
        bar = frame("bar", row(self.save, self.cancel, None, margin=10))
        self.setLayout(column(scrolling(frame("form", column(*parts, margin=18))), self.problem, bar, spacing=0))
        self.problem.hide()
        for action in rule.do if rule else ():
            self._add(FORMS[action.key](action))
        self.when.changed.connect(self._refresh)
        state.live.ticked.connect(self._refresh)
        self._refresh()

    @property
    def _sentence_as_name(self) -> str:
        return condition_words(self.when.condition)[: MAX_NAME_LETTERS - 10]

    @property
    def _replaced(self) -> str:
        """The name of the rule that this takes the place of. With another source on show, it is a new one there."""
        return self._before.name if self._before and self._file == self._rules.file else ""

    @property
    def _name(self) -> str:
        taken, words = {rule.name for rule in self._rules.all} - {self._replaced}, self._sentence_as_name
        numbered = itertools.chain([words], (f"{words} ({number})" for number in itertools.count(2)))
        return self.name.text().strip() or next(name for name in numbered if name not in taken)

    def _add_new(self, form: type[ActionForm]) -> None:
        self._add(added := form(None))
        tab_in_order(self)
        added.setFocus()

    def _add(self, form: ActionForm) -> None:
        added = ActionRow(form, lambda action: self._rules.outputs.try_out(action, self._name))
        added.remove.clicked.connect(lambda: self._remove(added))
        self.rows.append(added)
        self._rows.addWidget(added)

    def _remove(self, unwanted: ActionRow) -> None:
        self.rows.remove(unwanted)
        self.add.setEnabled(True)
        self.add.setFocus()
        unwanted.hide()
        unwanted.deleteLater()

    def _refresh(self) -> None:
        misfit = self._rules.misfit(self.when.condition)
        self.warning.setText(f"{misfit} The rule will wait until that changes.")
        self.warning.setVisible(bool(misfit))
        self.name.setPlaceholderText(self._name)
        self.add.setEnabled(len(self.rows) < MAX_ACTIONS)
        for each in self.rows:
            each.refresh()

    def _save(self) -> None:
        try:
            do = tuple(each.form.read() for each in self.rows)
            is_on = self._before is None or self._before.is_enabled
            self._rules.put(Rule(self._name, self.when.condition, do, self.rest.seconds, is_on), self._replaced)
        except UserError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            self.finished.emit()
