# Gaidamavičius and Iešmantas (2022), with the settings that the paper states. It needs a GPU.
# Its Wikipedia skip-gram vectors go in word-vectors/ under the data root, in word2vec's text format.
data: {sets: [vqa-med-2019], yes_no_only: true, folds: 5, pool_test_split: true}
image: {name: resnet50v2, size: 512, frozen: false}
question: {name: lstm, vectors: word2vec, file: word-vectors/enwiki_20180420_300d.txt, embedding: 300}
fusion: {name: matrix, width: 352, hidden: 2236}
training:
  epochs: 200
  batch_size: 8
  learning_rate: 0.00002
  augment: [shift, rotation, contrast, blur, distortion]
