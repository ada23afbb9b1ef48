"""Comments. The journal says that one was written, never what, so removing it leaves no copy."""

from reviewhub.actions.change import scope_change
from reviewhub.actions.inputs import check_text
from reviewhub.models import Proposal
from reviewhub.models.comments import Comment
from reviewhub.models.erasures import ErasureItem
from reviewhub.queries.access import Right, find
from reviewhub.queries.actors import User
from reviewhub.queries.comments import comments_on
from reviewhub.queries.refusals import NotVisible, Refusal, Stale
from reviewhub.queries.removal import Target

MAX_COMMENT_CHARS = 2_000
MAX_COMMENTS = 200


def add_comment(user: User, *, proposal_id: str, text: str) -> Comment:
    """Sending the thread's last comment again adds nothing."""
    proposal, _ = find(user, Proposal.objects.all(), proposal_id, Right.PROPOSE)
    check_text(text, field="text", limit=MAX_COMMENT_CHARS, noun="comment")
    record_id = proposal.record_key
    with scope_change(user, proposal.scope_id, Right.PROPOSE) as change:
        erased = ErasureItem.objects.filter(target_id__in=[proposal_id, record_id])
        if erased.exists() or not Proposal.objects.filter(id=proposal_id).exists():
            raise Stale("This is being erased, so it takes no more comments.")
        thread = comments_on(record_id)
        if (last := thread.last()) and (last.author_id, last.text) == (user.id, text):
            return last
        if thread.count() >= MAX_COMMENTS:
            raise Refusal(f"A record takes at most {MAX_COMMENTS} comments. Remove one first.")
        comment = Comment.objects.create(
            scope=change.scope,
            proposal=proposal,
            text=text,
            author=user.person,
            written_at=change.now,
        )
        change.log("comment.added", comment.id, record_id=record_id, related=[proposal_id])
    return comment


def remove_comment(user: User, *, comment_id: str) -> Comment:
    """For its author, or an owner."""
    comment, _ = find(user, Comment.objects.select_related("proposal"), comment_id, Right.PROPOSE)
    right = Right.PROPOSE if comment.author_id == user.id else Right.OWN
    with scope_change(user, comment.scope_id, right) as change:
        if Target.of(comment.proposal).legal_holds().exists():
            raise Stale("A legal hold covers this. An owner must release it first.")
        deleted, _ = Comment.objects.filter(id=comment_id).delete()
        if not deleted:
            raise NotVisible
        change.log("comment.removed", comment_id, record_id=comment.proposal.record_key)
    return comment
