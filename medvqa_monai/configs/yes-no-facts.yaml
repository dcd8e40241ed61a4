# The default model's design on the first paper's five folds. It also learns from the open questions of other images.
extends: default
data: {sets: [vqa-med-2019], yes_no_only: true, folds: 5, pool_test_split: true, also_train_on_rest: true}
training: {epochs: 6}
