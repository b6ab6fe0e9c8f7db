"""Assembly in, faster assembly out."""
