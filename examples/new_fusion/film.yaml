# PYTHONPATH=examples/new_fusion medvqa train examples/new_fusion/film.yaml --data data -o runs/film
extends: fusion-matrix-cpu
plugins: [film]
fusion: {name: film}
