# What the wording alone gives away on the first paper's five folds.
extends: fusion-matrix-cpu
fusion: {name: question-only}
