"""Every form that can name a proposal without evidence answers in words."""

from django.urls import reverse

from reviewhub.actions.evidence import propose_unsourced
from reviewhub.models import Proposal, Revision
from tests.support.world import client_of


def test_no_form_or_list_breaks_on_a_claim_without_evidence(world):
    user, scope = world.member("owner", "reviewer"), world.scope.id
    client, cited = client_of(user), world.propose()
    bare = propose_unsourced(
        world.contributor, scope_id=scope, claim="Deploy only from trunk.", kind="fact"
    )
    url, chosen = f"/review/{bare.id}/", f"?scope={scope}&state=needs_evidence"
    draft = {"claim": "Deploy only from main!", "quote": "Deploy", "kind": "fact", "version": 1}
    resolution = {"how": "both_hold", "version": 1, "other_id": cited.id, "other_version": 1}
    posts = [
        (reverse("comment", args=[bare.id]), {"text": "Why?"}),
        (url, {"decision": "approve"}),
        (url, {"decision": "changes", "reason": "Why?", "version": 1}),
        (f"{url}edit/", draft),
        (reverse("assign", args=[bare.id]), {"assignee": user.id}),
        (reverse("resolve_contradiction", args=[bare.id]), resolution),
        (reverse("accept", args=[bare.id]), {}),
        (reverse("acknowledge", args=[bare.id]), {}),
        (reverse("decline", args=[bare.id]), {"reason": "No."}),
    ]
    for address, typed in posts:
        assert client.post(address, typed, follow=True).status_code in (200, 400, 409), address
    assert bare.comments.get().text == "Why?"
    lists = ["/review/", "/review/next/", f"/review/batch/{scope}/", reverse("matching")]
    for address in [
        *(each + chosen for each in lists),
        f"/review/{cited.id}/",
        f"/memory/{scope}/",
    ]:
        assert client.get(address, follow=True).status_code == 200, address
    assert bare.id in client.get("/search/?q=trunk").text

    everything = {"act": "reject", "last": bare.id, "count": 1, "reason": "Hearsay."}
    assert client.post(reverse("matching") + chosen, everything, follow=True).status_code == 200
    assert dict(Proposal.objects.values_list("id", "state")) == {
        bare.id: "rejected",
        cited.id: "pending",
    }
    assert not Revision.objects.exists()
