"""A scope's policy, as a form."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from django import forms

from reviewhub.actions.scopes import POLICY_FIELDS
from reviewhub.models import Scope
from reviewhub.web.forms import Form


class Days(forms.IntegerField):
    def __init__(self, label: str) -> None:
        super().__init__(label=f"{label} (days)", min_value=1, max_value=36_500)

    def prepare_value(self, value: Any) -> Any:
        return value.days if isinstance(value, timedelta) else value

    def clean(self, value: Any) -> timedelta:
        return timedelta(days=super().clean(value))


class Cents(forms.DecimalField):
    """Typed in dollars."""

    def __init__(self, label: str) -> None:
        super().__init__(label=label, min_value=Decimal("0.01"), max_value=10**6, decimal_places=2)

    def prepare_value(self, value: Any) -> Any:
        return f"{value / 100:.2f}" if isinstance(value, int) else value

    def clean(self, value: Any) -> int:
        return int(super().clean(value) * 100)


class PolicyForm(Form):
    fresh_project_rule = Days("Project rules stay fresh for")
    fresh_fact = Days("Facts stay fresh for")
    fresh_preference = Days("Preferences stay fresh for")
    signatures_required = forms.TypedChoiceField(
        label="Signatures on each record",
        choices=[(1, "One reviewer"), (2, "Two reviewers, on the same bytes")],
        coerce=int,
    )
    allow_self_approval = forms.BooleanField(
        label="Reviewers may approve what they proposed or edited", required=False
    )
    require_passkey = forms.BooleanField(label="Every approval needs a passkey", required=False)
    personal = forms.BooleanField(
        label="Personal: never shares a message with another personal scope", required=False
    )
    retention = Days("Withdrawn text is erased after")
    session_cap_cents = Cents("Spending cap per session (US$)")
    monthly_cap_cents = Cents("Spending cap per month (US$)")

    @staticmethod
    def initial_for(scope: Scope) -> dict[str, Any]:
        return {name: getattr(scope, name) for name in POLICY_FIELDS}

    @property
    def policy_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in POLICY_FIELDS]

    @property
    def other_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in POLICY_FIELDS]
