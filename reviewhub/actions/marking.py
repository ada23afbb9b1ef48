"""The gate's last phase: checking again under the lock, and marking the message as leaving."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from reviewhub.actions.change import Change
from reviewhub.actions.deliveries import cancel_unsent
from reviewhub.actions.operations import (
    Later,
    Stop,
    begin_request,
    leased_change,
)
from reviewhub.actions.retrievals import (
    gate_stop,
    gate_verdicts,
)
from reviewhub.actions.sends import RETRIEVE_AGAIN, send_of
from reviewhub.actions.storable import for_database
from reviewhub.formats.digests import sha256_hex
from reviewhub.formats.message import Label, MessageTooLarge, Supplied, build_message
from reviewhub.models import Delivery, Hold, Operation, Send
from reviewhub.models.deliveries import Joint
from reviewhub.provider.findings import Finding
from reviewhub.provider.shapes import Json
from reviewhub.queries.deliveries import limit_problem
from reviewhub.queries.joints import is_called_off, joining_problem, joint_of


@dataclass(frozen=True)
class Share:
    """One scope's part of a message."""

    send: Send
    supplied: Sequence[Supplied]


def mark_send(
    operation: Operation, shares: Sequence[Share], findings: Sequence[Finding], inspected: Json
) -> Later | Stop | None:
    """Unless it returns a reason not to, the message may now leave."""
    send = send_of(operation)
    with leased_change(operation) as change:
        if is_called_off(send.delivery):
            cancel_unsent(change, send.delivery)
            return Later()
        problem = joining_problem(change.locked.values()) or limit_problem(
            change.scope, [send.consumer], send.cap_cents, change.now
        )
        limit = Stop(Hold.Reason.LIMIT_REACHED, problem) if problem else None
        if outcome := pass_gate(change, shares, findings, inspected, limit):
            return outcome
        begin_request(change, [operation])
    return None


def pass_gate(
    change: Change,
    shares: Sequence[Share],
    findings: Sequence[Finding],
    inspected: Json,
    limit: Stop | None = None,
) -> Later | Stop | None:
    """Marks the send of every scope, or of none. Each journal gets its own scope's part."""
    joint = joint_of(shares[0].send.delivery)
    passed: list[tuple[Share, list[str], dict[str, str]]] = []
    for share in shares:
        scope = change.locked[share.send.scope_id]
        verdicts = gate_verdicts(share.send.delivery, share.send, scope, change.now)
        if stop := gate_stop(verdicts):
            return RETRIEVE_AGAIN if joint else stop
        if [v.revision.content for v in verdicts] != [each.content for each in share.supplied]:
            return Later("The records changed; building the message again.")
        attested = dict(scope.attestations.values_list("digest", "id"))
        if stop := _isolation_stop(findings, attested, elsewhere=bool(passed)):
            return stop
        used = {attested[each.digest]: each.key for each in findings}
        passed.append((share, [verdict.revision.id for verdict in verdicts], used))
    if limit:
        return limit
    label: Label = "Question" if shares[0].send.delivery.kind == Delivery.Kind.RUN else "Task"
    try:
        messages = [build_message(each.supplied, each.send.prompt, label=label) for each in shares]
        joined = _join(joint, shares) if joint else {}
    except MessageTooLarge:
        return Stop(Hold.Reason.LIMIT_REACHED, "The records do not fit one message. Send fewer.")
    for (share, revision_ids, used), message in zip(passed, messages, strict=True):
        send = share.send
        send.isolation = for_database({**inspected, "attestations": used})
        send.message, send.message_sha256 = message, sha256_hex(message)
        send.marked_at = change.now
        send.save(update_fields=["isolation", "message", "message_sha256", "marked_at"])
        change.at(send.scope_id).log(
            "send.marked",
            send.id,
            related=[send.delivery_id, send.consumer_id, *revision_ids],
            outcome="pending",
            local=change.scope.workspace.is_local,
            agent=send.consumer.agent_id,
            session=send.session_id,
            isolation=send.isolation,
            snapshots=[sha256_hex(each.content) for each in share.supplied],
            message=message.decode(),
            message_sha256=send.message_sha256,
            **joined,
        )
    return None


def _join(joint: Joint, shares: Sequence[Share]) -> Json:
    supplied = [each for share in shares for each in share.supplied]
    joint.message = build_message(supplied, joint.task, label="Task")
    joint.salt = secrets.token_bytes(32)
    joint.save(update_fields=["message", "salt"])
    return {"joint": joint.id, "joint_commitment": sha256_hex(joint.salt + joint.message)}


def _isolation_stop(
    findings: Sequence[Finding], attested: dict[str, str], *, elsewhere: bool
) -> Stop | None:
    routes = [each for each in findings if not (each.attestable and each.digest in attested)]
    if not routes:
        return None
    if routes[0].key == "consumer.pull":
        sentence = "No admin attests this consumer's isolation, so nothing was sent."
    else:
        sentence = "The session could reach more than its message, so nothing was sent."
    return Stop(
        Hold.Reason.NOT_ISOLATED,
        sentence + (" Another scope of this session lacks the attestation." if elsewhere else ""),
        {"findings": [vars(each) for each in routes]},
    )
