"""The pair of keys for this run's backups."""

from reviewhub.storage.encryption import new_key_pair, public_keys_in

SECRET, PUBLIC = new_key_pair()
TO = public_keys_in(PUBLIC)
