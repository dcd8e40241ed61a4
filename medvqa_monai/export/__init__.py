"""Making model folders: from a training run, or by fine-tuning a model on a site's own table."""
