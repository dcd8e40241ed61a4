"""Training with MONAI's engines, and export to a model folder."""
