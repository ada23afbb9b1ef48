"""The checks of `reviewhub doctor`. They change nothing but a probe file of their own."""
