"""Working agents and pull consumers, added, attested and permitted as an admin and owner would."""

from reviewhub.actions.accounts import accept_invitation
from reviewhub.actions.members import invite
from reviewhub.actions.permissions import extend_approvals
from reviewhub.actions.provisioning import attest
from reviewhub.actions.tokens import make_token
from reviewhub.actions.work import add_pull_consumer, add_working_agent
from reviewhub.jobs.catalog import isolation_report
from reviewhub.queries.actors import Token
from reviewhub.queries.sources import consumers_of
from tests.support.world import token_of


def permit(world):
    present = [each.id for each in consumers_of(world.scope.id)]
    extend_approvals(world.owner, scope_id=world.scope.id, consumer_ids=present)


def attest_all(world):
    for finding in isolation_report(world.scope).findings:
        attest(world.admin, scope_id=world.scope.id, finding=finding)


def make_agent(world, **options):
    agents = world.provider.sdk().beta.agents.with_raw_response
    model = world.scope.workspace.allowed_models[0]
    return agents.create(name="Coder", model=model, **options).json()


def employ(world, agent, setup=None):
    consumer = add_working_agent(world.admin, scope_id=world.scope.id, agent=agent, setup=setup)
    attest_all(world)
    permit(world)
    return consumer


def share_reviewer(world, other):
    """Makes the first world's reviewer a reviewer of the other too."""
    email = world.reviewer.person.email
    link = invite(other.owner, scope_id=other.scope.id, email=email, roles=["reviewer"])
    accept_invitation(token=token_of(link), user=world.reviewer, name="", password="")


def puller(world, name="Editor"):
    consumer = add_pull_consumer(world.admin, scope_id=world.scope.id, name=name)
    made = make_token(
        world.owner, scope_id=world.scope.id, name=name, rights=["pull"], consumer=name
    )
    return Token(made.token.id, consumer.id)
