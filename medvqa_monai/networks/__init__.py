"""The networks, as plain torch modules. Importing a module registers its parts."""

from medvqa_monai.networks import attention, fact_head, word_tree
from medvqa_monai.networks.fusion import Fusion
from medvqa_monai.networks.image import ImageEncoder
from medvqa_monai.networks.net import VQANet
from medvqa_monai.networks.registry import names, register

__all__ = ["Fusion", "ImageEncoder", "VQANet", "attention", "fact_head", "names", "register", "word_tree"]
