"""An application makes a scope for one customer, set up like its token's template."""

from reviewhub.actions.change import Change, site_change
from reviewhub.actions.provisioning import bind_agent
from reviewhub.actions.scopes import POLICY_FIELDS, Picks, build_scope
from reviewhub.actions.tokens import add_grant
from reviewhub.models import Attestation, Consumer, Scope
from reviewhub.queries.access import live_template
from reviewhub.queries.actors import Token
from reviewhub.queries.gate import pull_isolation
from reviewhub.queries.refusals import Forbidden, Refusal


def create_from_template(actor: Token, *, name: str) -> Scope:
    """It gets a store and agents A and B of its own, and none of the template's records."""
    with site_change(actor) as site:
        grant = live_template(actor.id)
        if grant is None:
            raise Forbidden("This needs a token with the create_scopes right.")
        template = grant.scope
        if template.withdrawn_at:
            raise Refusal("The token's template scope has been withdrawn.")
        consumers = list(template.consumers.filter(removed_at=None).order_by("id"))
        pulling = [each for each in consumers if each.slot == Consumer.Slot.PULL]
        working = [each for each in consumers if each.slot == Consumer.Slot.WORK]
        if not template.environment_id or not all(each.agent_id for each in working):
            raise Refusal("The token's template scope is still being set up. Try again shortly.")
        attested = {each.digest: each for each in template.attestations.all()}
        # A pull consumer is attested under its own ID, so each copy is attested afresh.
        names = [each.name for each in pulling if attested.pop(pull_isolation(each).digest, None)]
        scope = build_scope(
            site,
            name=name,
            workspace=template.workspace,
            policy={each: getattr(template, each) for each in POLICY_FIELDS} | {"personal": True},
            picks=Picks(environment_id=template.environment_id),
            pull_consumers=names,
            admin_id=grant.token.made_by_id or "",
        )
        change = Change(actor, scope)
        for agent in working:
            _copy_agent(change, agent)
        for attestation in attested.values():
            _copy_attestation(change, attestation)
        pulls_as = grant.consumer.name if grant.consumer else ""
        add_grant(grant.token, scope.id, pulls_as, created_scope=True)
        change.log("token.granted", actor.id, related=[template.id], rights=grant.token.rights)
        site.events += change.events
    return scope


def _copy_agent(change: Change, agent: Consumer) -> None:
    """The same agent and version, so that one work session can join this scope with others."""
    copy = Consumer.objects.create(scope=change.scope, slot=agent.slot, setup=agent.setup)
    change.log("consumer.added", copy.id, slot=copy.slot, name="", setup=copy.setup)
    bind_agent(change, copy, agent.pinned | {"name": agent.name})


def _copy_attestation(change: Change, given: Attestation) -> None:
    copy = Attestation.objects.create(
        scope=change.scope,
        digest=given.digest,
        summary=given.summary,
        attested_by_id=given.attested_by_id,
        attested_at=given.attested_at,
    )
    change.log(
        "attestation.given", copy.id, related=[given.id], digest=copy.digest, summary=copy.summary
    )
