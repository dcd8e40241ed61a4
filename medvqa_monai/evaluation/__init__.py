"""Scoring of a model against labelled data."""
