"""Regions from final assembly."""
