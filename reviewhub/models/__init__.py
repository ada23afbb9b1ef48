"""Tables and their constraints, a file per subject. Workflow lives in `actions`."""

from reviewhub.models.comments import Comment
from reviewhub.models.deliveries import AnswerCheck, Delivery, DeliveryItem, Joint, Send
from reviewhub.models.erasures import ErasedFingerprint, Erasure, ErasureItem, LegalHold
from reviewhub.models.holds import Hold
from reviewhub.models.imports import FormerWording, Import, ImportProblem
from reviewhub.models.inbox import Dream, Inbox, InboxSession, InboxVersion, Leftover, Origin
from reviewhub.models.journal import Audit, Entry, JournalHead, Mention, SignedCheckpoint
from reviewhub.models.notices import Mailbox, Notice, NoticeCursor
from reviewhub.models.operations import Operation
from reviewhub.models.passkeys import Passkey
from reviewhub.models.people import Identity, Link, Person
from reviewhub.models.proposals import Proposal
from reviewhub.models.records import Approval, Dispute, Receipt, Record, Revision
from reviewhub.models.restores import FoundRecord, RemovalBatch, Replayed, Restore, SessionSearch
from reviewhub.models.scopes import (
    Attestation,
    Consumer,
    Extension,
    Kind,
    Membership,
    MovePlan,
    Role,
    Scope,
    Store,
)
from reviewhub.models.search import BothHold, ClaimKey, ProposalFlag, SearchEntry
from reviewhub.models.sources import Chunk, Permission, Source, SourceRevision
from reviewhub.models.stores import KeptVersion, StoreState
from reviewhub.models.tokens import ApiToken, Grant, IdempotencyKey, TokenRight
from reviewhub.models.workers import Allowance, WorkerHeartbeat
from reviewhub.models.workspaces import Workspace

__all__ = [
    "Allowance",
    "AnswerCheck",
    "ApiToken",
    "Approval",
    "Attestation",
    "Audit",
    "BothHold",
    "Chunk",
    "ClaimKey",
    "Comment",
    "Consumer",
    "Delivery",
    "DeliveryItem",
    "Dispute",
    "Dream",
    "Entry",
    "ErasedFingerprint",
    "Erasure",
    "ErasureItem",
    "Extension",
    "FormerWording",
    "FoundRecord",
    "Grant",
    "Hold",
    "IdempotencyKey",
    "Identity",
    "Import",
    "ImportProblem",
    "Inbox",
    "InboxSession",
    "InboxVersion",
    "Joint",
    "JournalHead",
    "KeptVersion",
    "Kind",
    "Leftover",
    "LegalHold",
    "Link",
    "Mailbox",
    "Membership",
    "Mention",
    "MovePlan",
    "Notice",
    "NoticeCursor",
    "Operation",
    "Origin",
    "Passkey",
    "Permission",
    "Person",
    "Proposal",
    "ProposalFlag",
    "Receipt",
    "Record",
    "RemovalBatch",
    "Replayed",
    "Restore",
    "Revision",
    "Role",
    "Scope",
    "SearchEntry",
    "Send",
    "SessionSearch",
    "SignedCheckpoint",
    "Source",
    "SourceRevision",
    "Store",
    "StoreState",
    "TokenRight",
    "WorkerHeartbeat",
    "Workspace",
]
