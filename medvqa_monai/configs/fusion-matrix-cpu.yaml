# The first paper's five-fold experiment, cut to two cores. docs/papers.md lists the departures.
extends: fusion-matrix-paper
image: {name: dinov2-s, size: 224, frozen: true, blocks: [5, 7, 9, 11], crop: true}
question: {vectors: learned, file: null, width: 128}
training: {epochs: 12, batch_size: 32, learning_rate: 0.003, image_rate: 0.1, schedule: cosine, views: 3}
