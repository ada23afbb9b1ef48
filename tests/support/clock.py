"""Lets a test pass days without waiting for them."""

from datetime import timedelta

from django.utils import timezone


class Clock:
    def __init__(self, monkeypatch):
        self.day, real = 0, timezone.now
        monkeypatch.setattr(timezone, "now", lambda: real() + timedelta(days=self.day))
