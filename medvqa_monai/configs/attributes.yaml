# The attribute networks of the model that ships. docs/model-card.md has the commands and the scores.
name: medvqa-default
data: {sets: [vqa-med-2019, slake, vqa-rad]}
attributes:
  # No scanner series of these modalities has these labels, and the published sets have almost no echocardiograms.
  unvalidated:
    plane: [ultrasound, angiography]
    body_region: [ultrasound, angiography]
    organs: [ultrasound, angiography]
training:
  epochs: 10
  batch_size: 128
  learning_rate: 0.001
  weight_decay: 5
  augment: [unlabel, strip, shift, rotation, zoom, close-up, contrast, window, level, blur, coarse, noise, cover]
  views: 2
