from urllib.parse import urlsplit

from django.contrib.auth import get_user

from reviewhub.actions.identities import link_identity
from reviewhub.actions.members import invite
from reviewhub.queries.identities import Asserted


def who(client):
    """The ID of whoever the client's session is still good for."""
    return get_user(client).pk


def invitation(world, email, role="reviewer", by=None):
    link = invite(by or world.owner, scope_id=world.scope.id, email=email, roles=[role])
    return urlsplit(link).path


def linked(sso, user, subject):
    link_identity(user, Asserted(sso.url, subject))
    return sso.knows(subject, user.person.email)


def age(client):
    """Makes every proof in the session an hour old."""
    session = client.session
    for record in session["account_authentication_methods"]:
        record["at"] -= 3600
    session.modified = True
    session.save()
