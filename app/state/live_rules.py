"""The rules of the source on show. Each source's are kept in a file of their own, and their secrets in the store."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from app.state.live_feed import LiveFeed
from app.state.messages import Messages
from app.state.rule_outputs import RuleOutputs
from app.state.secret_store import SecretStore
from app.state.settings import file_of_source, locked, set_aside
from teachcam.errors import UserError
from teachcam.live.actions import WEBHOOK_VARIABLE, Action, CallWebhook
from teachcam.live.rules.file import RulesFile, read_rules, rules_text
from teachcam.live.rules.rule import MAX_RULES, CameraLost, Condition, Misfit, Rule, require_fit
from teachcam.live.sources.base import Source
from teachcam.system.failures import describe
from teachcam.system.files import write_atomically

Rules = tuple[Rule, ...]


class LiveRules(QObject):
    changed = Signal()

    def __init__(self, live: LiveFeed, store: SecretStore, messages: Messages) -> None:
        super().__init__()
        self.all: Rules = ()
        self.file: Path | None = None
        self.outputs = RuleOutputs(live, messages)
        self._live, self._store, self._messages = live, store, messages
        self._urls: dict[str, str] = {}  # by variable, and empty while the store has not given it
        self._is_saved = True
        live.rules_for = self._recall
        live.regions.renamed.connect(self._follow_region)

    def misfit(self, when: Condition) -> str:
        """Why such a rule cannot run just now."""
        tuning = self._live.pipeline.tuning
        try:
            require_fit(when, tuning.names, tuning.hidden, tuning.regions)
        except Misfit as misfit:
            return str(misfit)
        return ""

    def put(self, rule: Rule, in_place_of: str = "") -> None:
        """Raises a UserError if it is refused."""
        saved = replace(rule, do=tuple(map(self._with_variable, rule.do)))
        self._change(partial(_with_rule, saved, in_place_of))
        for variable in variables_of([saved]) - variables_of([rule]):
            self._store.put(variable, self._urls[variable], lambda: None, self._say_not_kept)

    def switch(self, name: str, is_on: bool) -> None:
        self._change(lambda rules: (replace(rule, is_enabled=is_on) if rule.name == name else rule for rule in rules))

    def remove(self, name: str) -> None:
        self._change(lambda rules: (rule for rule in rules if rule.name != name))

    def save_as(self, path: Path) -> None:
        """With the zones, lines and mirror. A rule that could not run is switched off, as `watch` would refuse it."""
        tuning = self._live.pipeline.tuning
        rules = tuple(replace(rule, is_enabled=False) if self.misfit(rule.when) else rule for rule in self.all)
        write_atomically(path, rules_text(RulesFile(rules, tuning.regions, tuning.mirror), path.parent))

    def _recall(self, source: Source) -> Rules:
        self.file, self._is_saved = file_of_source(source.key, "rules", ".yaml"), True
        self.outputs.last_fired.clear()
        try:
            rules = _read(self.file)
        except (UserError, OSError) as error:
            rules = ()
            self._messages.problem(f"The rules of {source.name} could not be read. {describe(error)}")
        return self._use(rules)

    def _change(self, change: Callable[[Rules], Iterable[Rule]]) -> None:
        """It is made to the file as it is now, so that another window's rules are kept."""
        if self.file is None:
            raise UserError("Choose a camera first.")
        rules = tuple(change(self.all))
        try:
            with locked(self.file):
                try:
                    saved = _read(self.file)
                except UserError:
                    set_aside(self.file)
                    saved = self.all
                rules = tuple(change(saved)) if self._is_saved else rules
                write_atomically(self.file, rules_text(RulesFile(rules), self.file.parent))
        except OSError as error:
            self._is_saved = False
            self._messages.problem(f"The rules run, but this change is not saved. {describe(error)}")
        else:
            self._is_saved = True
            for variable in variables_of(saved) - variables_of(rules):
                self._store.delete(variable, lambda _: None)
        self._live.pipeline.rules = self._use(rules)

    def _use(self, rules: Rules) -> Rules:
        """Returns those that are on, whose outputs then run."""
        for variable in variables_of(rule for rule in rules if rule.is_enabled) - set(self._urls):
            self._urls[variable] = ""
            self._store.get(variable, partial(self._learn, variable), partial(self._miss, variable))
        self.all = tuple(replace(rule, do=tuple(map(self._with_url, rule.do))) for rule in rules)
        running = tuple(rule for rule in self.all if rule.is_enabled)
        self.outputs.serve(running)
        self.changed.emit()
        return running

    def _with_url(self, action: Action) -> Action:
        if isinstance(action, CallWebhook) and action.variable:
            return replace(action, url=self._urls.get(action.variable, ""))
        return action

    def _with_variable(self, action: Action) -> Action:
        if not isinstance(action, CallWebhook) or action.variable or not action.is_secret:
            return action
        variable = f"{WEBHOOK_VARIABLE}_{secrets.token_hex(4).upper()}"
        self._urls[variable] = action.url
        return replace(action, variable=variable)

    def _say_not_kept(self, cause: str) -> None:
        self._messages.problem(f"The webhook's address is secret, and is kept only until teachcam closes, as {cause}.")

    def _learn(self, variable: str, url: str) -> None:
        self._urls[variable] = url
        self._live.pipeline.rules = self._use(self.all)

    def _miss(self, variable: str, cause: str) -> None:
        for rule in self.all:
            if variable in variables_of([rule]):
                self._messages.problem(f'The rule "{rule.name}" needs its webhook\'s address again, as {cause}.')

    def _follow_region(self, old: str, new: str) -> None:
        self._rename("where", old, new)

    def follow_object(self, old: str, new: str) -> None:
        """That has been renamed. Other sources' rules say that they do not fit, when they are next used."""
        self._rename("label", old, new)

    def _rename(self, part: str, old: str, new: str) -> None:
        def renamed(rule: Rule) -> Rule:
            if isinstance(rule.when, CameraLost) or getattr(rule.when, part) != old:
                return rule
            return replace(rule, when=replace(rule.when, **{part: new}))  # type: ignore[arg-type]

        if tuple(map(renamed, self.all)) != self.all:
            self._change(partial(map, renamed))


def variables_of(rules: Iterable[Rule]) -> set[str]:
    """Those that stand for webhooks' secret addresses."""
    return {do.variable for rule in rules for do in rule.do if isinstance(do, CallWebhook) and do.variable}


def _read(path: Path) -> Rules:
    return read_rules(path).rules if path.exists() else ()


def _with_rule(new: Rule, in_place_of: str, rules: Rules) -> Rules:
    names = [rule.name for rule in rules]
    if new.name != in_place_of and new.name in names:
        raise UserError(f'Another rule is called "{new.name}". Give each its own name.')
    if in_place_of in names:
        return tuple(new if rule.name == in_place_of else rule for rule in rules)
    if len(rules) >= MAX_RULES:
        raise UserError(f"There can be at most {MAX_RULES} rules.")
    return *rules, new
