"""Tables and their constraints, a file per subject. Workflow lives in `actions`."""

from reviewhub.models import (  # noqa: F401
    comments,
    erasures,
    imports,
    inbox,
    notices,
    passkeys,
    search,
    stores,
    tokens,
)
from reviewhub.models.deliveries import AnswerCheck, Delivery, DeliveryItem, Send
from reviewhub.models.holds import Hold
from reviewhub.models.journal import Entry, JournalHead
from reviewhub.models.operations import Operation
from reviewhub.models.people import Link, Person
from reviewhub.models.proposals import Proposal
from reviewhub.models.records import Approval, Receipt, Record, Revision
from reviewhub.models.scopes import Attestation, Consumer, Kind, Membership, Role, Scope, Store
from reviewhub.models.sources import Chunk, Permission, Source, SourceRevision
from reviewhub.models.workspaces import Workspace

__all__ = [
    "AnswerCheck",
    "Approval",
    "Attestation",
    "Chunk",
    "Consumer",
    "Delivery",
    "DeliveryItem",
    "Entry",
    "Hold",
    "JournalHead",
    "Kind",
    "Link",
    "Membership",
    "Operation",
    "Permission",
    "Person",
    "Proposal",
    "Receipt",
    "Record",
    "Revision",
    "Role",
    "Scope",
    "Send",
    "Source",
    "SourceRevision",
    "Store",
    "Workspace",
]
