from allauth.mfa.adapter import DefaultMFAAdapter
from django.urls import URLPattern


class MfaAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    pass


urlpatterns: list[URLPattern] = []
