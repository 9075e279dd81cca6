"""Wording that many replies share."""
