# The VQA-Med 2018 entry with the settings that it states. Its embedding is 521 wide, as printed.
data: {sets: [vqa-med-2018]}
image: {name: vgg16}
question: {name: bilstm, embedding: 521, width: 512, dropout: 0.5}
fusion: {name: concat-two-layers, width: 512, hidden: 512, dropout: 0.5}
head: {name: word-tree}
training: {epochs: 10, batch_size: 20, select_by: loss}
