"""The form that proposes a claim, and edits one."""

from django import forms

from reviewhub.actions.drafting import Draft
from reviewhub.models import Kind, Proposal
from reviewhub.web.forms import Day, Form, Text


class DraftForm(Form):
    quote = Text(help_text="The shortest passage that supports the claim.")
    claim = Text(help_text="What an agent should know. It must make sense on its own.")
    kind = forms.ChoiceField(choices=Kind.choices)
    valid_from = Day(label="Valid from", required=False, help_text="If not the source's own date.")
    is_pointer = forms.BooleanField(
        label="This is a pointer, such as “page 4, table 2”, and not a quote", required=False
    )
    near = forms.IntegerField(
        required=False, min_value=0, max_value=10**9, widget=forms.HiddenInput
    )

    def draft(self) -> Draft:
        typed = self.cleaned_data
        return Draft(
            claim=typed["claim"],
            kind=typed["kind"],
            quote=typed["quote"],
            is_pointer=typed["is_pointer"],
            near=typed["near"],
            valid_from=typed["valid_from"],
        )


class EditForm(DraftForm):
    version = forms.IntegerField(widget=forms.HiddenInput)

    @staticmethod
    def initial_for(proposal: Proposal) -> dict[str, object]:
        own_date = proposal.valid_from != proposal.cited.effective_at
        return {
            "quote": proposal.quote,
            "claim": proposal.claim,
            "kind": proposal.kind,
            "valid_from": proposal.valid_from if own_date else None,
            "is_pointer": proposal.is_pointer,
            "near": proposal.quote_start,
            "version": proposal.version,
        }
