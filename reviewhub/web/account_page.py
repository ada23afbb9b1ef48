"""A person's own ways of signing in."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from reviewhub.actions.identities import unlink_identity
from reviewhub.queries.actors import User
from reviewhub.queries.identities import has_identity, has_password
from reviewhub.queries.people import names_of
from reviewhub.web.authentication import require_recent_proof
from reviewhub.web.pages import page
from reviewhub.web.sso import set_out


@page("GET", "POST")
def ways_in(request: HttpRequest, user: User) -> HttpResponse:
    if request.method == "POST":
        require_recent_proof(request, "your sign-in settings will change")
        if "unlink" not in request.POST:
            return set_out(request, "link", back=request.path)
        unlink_identity(user)
        update_session_auth_hash(request, user.person)
        messages.success(request, "Single sign-on is unlinked. You are signed out everywhere else.")
        return redirect(request.path)
    names = names_of(user.person.vouched_by)
    context = {
        "linked": has_identity(user.person),
        "has_password": has_password(user.person),
        "vouchers": [names[each] for each in user.person.vouched_by],
    }
    return render(request, "account/ways_in.html", context)


urlpatterns = [path("accounts/sign-in/", ways_in, name="account_ways_in")]
