"""Training of the attribute networks on scanner series and published images."""
