# The first paper's grid of backbones, question encoders and fusions, on two cores.
extends: fusion-matrix-cpu
image: {blocks: [], crop: false}
sweep:
  - resnet50: {image: {name: resnet50}}
    efficientnet-b0: {image: {name: efficientnet-b0}}
  - rnn: {question: {name: rnn}}
    lstm: {question: {name: lstm}}
  - add: {fusion: {name: add}}
    multiply: {fusion: {name: multiply}}
    concat: {fusion: {name: concat}}
    matrix: {fusion: {name: matrix}}
    weighted-matrix: {fusion: {name: weighted-matrix}}
