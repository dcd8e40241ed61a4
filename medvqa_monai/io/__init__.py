"""Conversion of decoded pixel data to the inputs of a model."""
