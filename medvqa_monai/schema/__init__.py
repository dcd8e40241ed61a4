"""The attributes of a series, the parser for questions about them, and the types of their estimates."""
