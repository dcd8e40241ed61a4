# The second paper's model on VQA-Med 2019, beside the generating decoder, the attention models and the baselines.
extends: vgg-bilstm-tree
data: {sets: [vqa-med-2019]}
image: {grid: 3}
question: {embedding: 128, width: 128}
training: {batch_size: 128, select_by: accuracy}
sweep:
  - word-tree: {head: {name: word-tree, tree_features: 22}, training: {select_by: loss}}
    decoder: {head: {name: decoder}}
    classifier: {head: {name: classifier}}
    attention-matrix: {head: {name: classifier}, fusion: {name: attention-matrix, width: 256, dropout: 0.2}}
    stacked-attention: {head: {name: classifier}, fusion: {name: stacked-attention, width: 256, dropout: 0.2}}
    coattention-mfb: {head: {name: classifier}, fusion: {name: coattention-mfb, width: 256, dropout: 0.2}}
    compact-bilinear: {head: {name: classifier}, fusion: {name: compact-bilinear, width: 256, dropout: 0.2}}
    image-only: {head: {name: classifier}, fusion: {name: image-only, width: 256, dropout: 0.2}}
    question-only: {head: {name: classifier}, fusion: {name: question-only, width: 256, dropout: 0.2}}
