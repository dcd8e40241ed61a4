"""A new fusion: the question scales and shifts the image's features (FiLM, Perez et al. 2018)."""

from torch import Tensor, nn

from medvqa_monai.networks import Fusion, register


@register("fusion", "film")
class Film(Fusion):
    def make_layers(self) -> None:
        self.modulation = nn.Linear(self.width, 2 * self.width)

    def combine(self, v: Tensor, t: Tensor) -> Tensor:
        scale, shift = self.modulation(t).chunk(2, dim=1)
        return (1 + scale) * v + shift
