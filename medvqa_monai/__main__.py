"""`python -m medvqa_monai`, which is how torchrun starts it."""

from medvqa_monai.cli import main

main(prog_name="medvqa")
