"""Whoever makes an invitation can accept it. Confirming an account says that they did not."""

from reviewhub.actions.change import SiteChange, site_change
from reviewhub.models import ApiToken, Person
from reviewhub.queries.access import require_admin
from reviewhub.queries.actors import Command, User
from reviewhub.queries.refusals import Forbidden, NotVisible


def vouchers_through(inviter_id: str) -> list[str]:
    """Everyone who could hold a link that this person, or this token's maker, issued."""
    maker = ApiToken.objects.filter(id=inviter_id).values_list("made_by", flat=True).first()
    return sorted(Person.objects.get(id=maker or inviter_id).possible_holders)


def confirm(change: SiteChange, person: Person, *, by: str) -> None:
    if person.vouched_by:
        person.vouched_by = []
        person.save(update_fields=["vouched_by"])
        change.log("account.confirmed", person.id, by=by)


def confirm_account(actor: User | Command, *, person_id: str) -> None:
    require_admin(actor)
    with site_change(actor) as change:
        person = Person.objects.select_for_update(no_key=True).filter(id=person_id).first()
        if person is None:
            raise NotVisible
        if isinstance(actor, User) and actor.person.possible_holders & person.possible_holders:
            raise Forbidden(
                "An admin who had no part in this account's invitation must confirm it, or "
                "someone must run `reviewhub account confirm` on the server."
            )
        confirm(change, person, by=actor.type)
