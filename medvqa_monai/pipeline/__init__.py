"""From a rendered study to its rows: the model, the header audit, and the rules that span several series."""
