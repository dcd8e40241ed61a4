"""What is true of an image, and the questions that ask for it.

The published pairs leak their answers through their wording. So the default model learns facts about the image alone,
and learns separately which fact a wording asks for. Questions about one fact then cannot contradict each other.
"""
