"""The MAP: its layout, and building its image."""
