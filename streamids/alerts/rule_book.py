"""The allow rules in force."""

from collections.abc import Iterable

from streamids.alerts.rules import AllowRule


class RuleBook:
    """The rules in the settings, and those added since."""

    def __init__(self, configured: Iterable[str]) -> None:
        self._configured = _by_id(configured)
        self._added: dict[str, AllowRule] = {}

    @property
    def standing(self) -> dict[str, AllowRule]:
        return self._added | self._configured

    def allow(self, rule: AllowRule) -> None:
        """Add a rule, or change the expiry and reason of the one with its id."""
        self._added[rule.id] = rule

    def revoke(self, rule_id: str) -> None:
        self._added.pop(rule_id, None)

    def dump(self) -> list[str]:
        return [str(rule) for rule in self._added.values()]

    def restore(self, added: list[str]) -> None:
        self._added = _by_id(added)


def _by_id(rules: Iterable[str]) -> dict[str, AllowRule]:
    return {rule.id: rule for rule in map(AllowRule.parse, rules)}
