from django.urls import URLPattern, URLResolver

from reviewhub.web import (
    accounts,
    agents,
    holds,
    home,
    journal,
    members,
    new_scope,
    people,
    queue,
    records,
    review,
    runs,
    scopes,
    sources,
    workspaces,
)

urlpatterns: list[URLPattern | URLResolver] = [
    *queue.urlpatterns,
    *review.urlpatterns,
    *home.urlpatterns,
    *scopes.urlpatterns,
    *new_scope.urlpatterns,
    *members.urlpatterns,
    *agents.urlpatterns,
    *sources.urlpatterns,
    *records.urlpatterns,
    *runs.urlpatterns,
    *holds.urlpatterns,
    *journal.urlpatterns,
    *workspaces.urlpatterns,
    *people.urlpatterns,
    *accounts.urlpatterns,
]
