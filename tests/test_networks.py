import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from medvqa_monai import MedVQAError
from medvqa_monai.config import load_config
from medvqa_monai.networks import ImageEncoder, VQANet, names
from medvqa_monai.networks.fusion import Widths, fusion_matrix
from medvqa_monai.networks.heads import HeadWidths
from medvqa_monai.networks.registry import lookup
from medvqa_monai.training.run_folder import build_network
from tests.builders import TINY

V, T = torch.tensor([[1.0, 2, 3, 4]]), torch.tensor([[10.0, 20, 30, 40]])


def fusion(name, width=4):
    torch.manual_seed(0)
    return lookup("fusion", name)(Widths(3, 3, 3), width=width)


def parameters(module):
    return sum(each.numel() for each in module.parameters())


@pytest.mark.parametrize(
    ("name", "expected"),
    [("add", [11, 22, 33, 44]), ("multiply", [10, 40, 90, 160]), ("concat", [1, 2, 3, 4, 10, 20, 30, 40])],
)
def test_the_simple_fusions(name, expected):
    assert fusion(name).combine(V, T).tolist() == [expected]


def test_the_matrix_has_the_papers_columns():
    assert fusion_matrix(V, T).tolist() == [
        [[1, 10, 10, 11, 40, 4], [2, 20, 40, 22, 30, 3], [3, 30, 90, 33, 20, 2], [4, 40, 160, 44, 10, 1]]
    ]


def convolve(maps, layer):
    """Cross-correlation with zero padding, term by term."""
    weight, bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()
    side = weight.shape[-1]
    padded = np.pad(maps, [(0, 0), *[(side // 2, side // 2)] * 2])
    out = np.zeros((len(weight), *maps.shape[1:]))
    for kernel, row, column in np.ndindex(out.shape):
        out[kernel, row, column] = (weight[kernel] * padded[:, row : row + side, column : column + side]).sum()
    return out + bias[:, None, None]


@pytest.mark.parametrize("name", ["matrix", "weighted-matrix"])
def test_the_matrix_fusions_follow_the_equations(name):
    module, (v, t) = fusion(name, 8), torch.randn(2, 1, 8)
    maps = fusion_matrix(v, t).numpy()
    if name == "weighted-matrix":
        maps = maps / (1 + np.exp(-convolve(convolve(maps, module.weights[0]).clip(min=0), module.weights[2])))
    for layer, filters in zip(module.convolutions[:4:3], (16, 8), strict=True):
        maps = convolve(maps, layer).clip(min=0)
        rows, columns = maps.shape[1] // 2, maps.shape[2] // 2
        maps = maps[:, : 2 * rows, : 2 * columns].reshape(filters, rows, 2, columns, 2).max((2, 4))
    assert maps.any()
    assert module.combine(v, t).detach().numpy()[0] == pytest.approx(maps.ravel(), abs=1e-5)


@pytest.mark.parametrize("backbone", ["resnet50v2", "efficientnet-b0"])
def test_the_papers_gaps_in_parameters(backbone):
    config, encoder = load_config("fusion-matrix-paper"), ImageEncoder(backbone, pretrained=False)
    size = {
        name: parameters(build_network(config.changed({"fusion": {"name": name}}), ["ct"], ["no", "yes"], encoder))
        for name in ("add", "matrix", "weighted-matrix")
    }
    assert (size["add"] - size["matrix"], size["weighted-matrix"] - size["matrix"]) == (791_052, 177)


def test_compact_bilinear_pooling_is_the_sketch_of_the_outer_product():
    module = fusion("compact-bilinear")
    expected = np.zeros(16)
    for i, j in np.ndindex(4, 4):
        bucket = (module.buckets[0, i] + module.buckets[1, j]) % 16
        expected[bucket] += float(module.signs[0, i] * V[0, i] * module.signs[1, j] * T[0, j])
    assert module.sketch_product(V, T)[0].numpy() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", names("fusion"))
def test_a_fusion_uses_the_inputs_that_it_should(name):
    torch.manual_seed(0)
    net = VQANet(vocabulary_size=9, answers=["a", "b"], image=TINY["image"], fusion=name).eval()
    images, tokens = torch.rand(2, 3, 32, 32), torch.tensor([[2, 3], [4, 5]])
    images[1, 0] = 0
    first, other_image, other_question = net(images[[0, 1, 0]], tokens[[0, 0, 1]])["logits"]
    assert torch.allclose(first, other_image, atol=1e-7) == (name == "question-only")
    assert torch.allclose(first, other_question, atol=1e-7) == (name == "image-only")


@pytest.mark.parametrize("name", names("question"))
@given(ids=st.lists(st.integers(1, 8), min_size=1, max_size=6), padding=st.integers(1, 4))
def test_padding_does_not_change_a_question(name, ids, padding):
    encoder = lookup("question", name)(9, embedding=4, width=4)
    plain, padded = (encoder(torch.tensor([tokens])).summary for tokens in (ids, ids + [0] * padding))
    assert torch.allclose(plain, padded, atol=1e-6)


def test_the_tree_in_tensors_answers_as_scikit_learns_does():
    torch.manual_seed(0)
    labels = ["left lung", "liver", "right lung"]
    head, (train, unseen) = lookup("head", "word-tree")(HeadWidths(5, 1, 1, 1, 1), labels), torch.randn(2, 200, 5)
    estimator = head.fit_tree(train, [labels[each] for each in torch.randint(3, (200,))], None, 0)
    ours = [labels[each] for each in head.scores({"fused": unseen})["probabilities"].argmax(1)]
    assert estimator.get_depth() > 8
    assert head.targets(ours)["bag"].tolist() == estimator.predict(unseen.numpy()).tolist()


def test_the_named_backbones_are_the_papers():
    assert ImageEncoder("vgg16", pretrained=False).summary_width == 4096
    assert "PreActBottleneck" in str(ImageEncoder("resnet50v2", pretrained=False).backbone)


def test_a_frozen_encoder_keeps_its_weights_and_batch_statistics():
    encoder = ImageEncoder("test_resnet", size=32, pretrained=False).train()
    before = {name: value.clone() for name, value in encoder.state_dict().items()}
    assert not encoder(torch.rand(2, 3, 32, 32)).requires_grad
    assert all(torch.equal(before[name], value) for name, value in encoder.state_dict().items())


def test_weights_that_cannot_be_loaded_are_an_error(monkeypatch):
    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr("timm.models._builder.load_state_dict_from_hf", offline)
    with pytest.raises(MedVQAError, match="pretrained weights of resnetv2_50"):
        ImageEncoder("resnet50v2")


@pytest.mark.parametrize(
    ("part", "cause"),
    [({"fusion": "matrx"}, "choose from add"), ({"image": "hf-hub:someone/model"}, "unknown image encoder")],
)
def test_an_unknown_part_is_named(part, cause):
    with pytest.raises(MedVQAError, match=cause):
        VQANet(vocabulary_size=9, answers=["a"], **{"image": TINY["image"], **part})
