"""Writing and removing comments. `comments/thread.html` shows them."""

from django.http import HttpRequest, HttpResponse
from django.urls import path

from reviewhub.actions.comments import add_comment, remove_comment
from reviewhub.models import Proposal
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.web.forms import Form, Text, render_form
from reviewhub.web.pages import back, page


class CommentForm(Form):
    text = Text(label="Comment")


@page("POST")
def comment(request: HttpRequest, user: User, proposal_id: str) -> HttpResponse:
    proposal, _ = find(user, Proposal.objects.all(), proposal_id, Right.PROPOSE)
    form = CommentForm.of(request)
    if form.is_valid():
        with form.catching():
            add_comment(user, proposal_id=proposal_id, text=form.cleaned_data["text"])
            return back(request, f"/review/{proposal_id}/#comments")
    return render_form(request, "comments/refused.html", form, proposal=proposal)


@page("POST")
def remove(request: HttpRequest, user: User, comment_id: str) -> HttpResponse:
    removed = remove_comment(user, comment_id=comment_id)
    return back(request, f"/review/{removed.proposal_id}/#comments")


urlpatterns = [
    path("review/<id:proposal_id>/comments/", comment, name="comment"),
    path("comments/<id:comment_id>/remove/", remove, name="remove_comment"),
]
