# Our transforms and network in a MONAI bundle config, under the stock trainer:
#   python -m monai.bundle run --config_file examples/bundle/train.yaml --table labels.csv
imports:
  - $import pathlib
  - $import torch
  - $from medvqa_monai.datasets.table import read_table
  - $from medvqa_monai.text import Vocabulary
  - $from medvqa_monai.text import tokenize

table: labels.csv
epochs: 5
image: {name: efficientnet-b0, size: 224, frozen: true}

examples: $list(read_table(pathlib.Path(@table)))
words: $sorted({word for each in @examples for word in tokenize(each.question)})
answers: $sorted({each.answer for each in @examples})
records: "$[{'image': e.image, 'question': e.question, 'label': @answers.index(e.answer)} for e in @examples]"

network:
  _target_: medvqa_monai.networks.VQANet
  vocabulary_size: $len(Vocabulary(@words))
  answers: "@answers"
  image: "@image"
  question: {name: lstm, embedding: 32, width: 64}
  fusion: {name: matrix, width: 128}

dataset:
  _target_: CacheDataset
  data: "@records"
  transform:
    _target_: Compose
    transforms:
      - {_target_: medvqa_monai.transforms.LoadFramed, keys: image, size: "@image::size"}
      - {_target_: medvqa_monai.transforms.Tokenized, keys: question, words: "@words", length: 16}
      - {_target_: medvqa_monai.transforms.Augmentd, keys: image, names: [shift]}

trainer:
  _target_: SupervisedTrainer
  device: $torch.device('cpu')
  max_epochs: "@epochs"
  train_data_loader: {_target_: DataLoader, dataset: "@dataset", batch_size: 16, shuffle: true}
  network: "@network"
  optimizer: {_target_: torch.optim.Adam, params: $@network.parameters(), lr: 0.002}
  prepare_batch: {_target_: PrepareBatchExtraInput, extra_keys: question}
  loss_function: "$lambda outputs, label: torch.nn.functional.cross_entropy(outputs['logits'], label)"
  decollate: false
  key_train_metric:
    accuracy:
      _target_: ignite.metrics.Accuracy
      output_transform: "$lambda output: (output['pred']['logits'], output['label'])"

initialize: [$monai.utils.set_determinism(0)]
run: [$@trainer.run()]
