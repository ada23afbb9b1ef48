from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def signing_in() -> dict[str, str | bool]:
    """What this installation offers. `sso` is the provider's name, or empty."""
    return {"sso": settings.OIDC_ISSUER and settings.OIDC_NAME, "passwords": settings.PASSWORDS}
