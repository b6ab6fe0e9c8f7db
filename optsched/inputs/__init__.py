"""Turns the files and folders that a user names into regions."""
