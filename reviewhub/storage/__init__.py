"""Private files on disk: frozen content and the keys of the installation."""
