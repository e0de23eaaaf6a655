import numpy as np
import pytest
import torch

from sentuit.model.runtime import open_runtime, padded
from sentuit_training.bundling.export import export, load_network
from sentuit_training.learning.calibration import Calibration
from sentuit_training.learning.network import Architecture, TweetNetwork, kept_words
from sentuit_training.recipes.paper import network as paper

SHAPES = [
    Architecture(),
    paper.architecture(300),
    paper.architecture(300, encoders=2, positions=True),
]


@pytest.mark.parametrize("shape", SHAPES, ids=["shipped", "1-TE-NoPos", "2-TE-Pos"])
def test_onnx_runtime_agrees_with_torch_on_any_shape(tmp_path, shape):
    torch.manual_seed(0)
    network = TweetNetwork(shape, torch.randn(50, shape.width), variants=2).eval()
    network.variant_biases.data.normal_()
    calibration = Calibration(biases=(0.5, 0, -0.5, 0), temperature=0.5)
    export(network, calibration, tmp_path / "model.onnx")
    served = open_runtime(tmp_path / "model.onnx", shape.window, "cpu", 1)
    reloaded = load_network(tmp_path / "model.onnx", shape)
    random = np.random.default_rng(0)
    for lengths in ([1], [shape.window], [3, 17, 1, 40, 9], [5] * 130):
        rows = [random.integers(0, 50, length).tolist() for length in lengths]
        variants = random.integers(0, 3, len(rows))
        scores = served.run(rows, variants)
        inputs = torch.from_numpy(padded(rows)), torch.from_numpy(variants)
        for source, tolerance in ((reloaded, 1e-5), (network, 5e-3)):  # the latter before int8
            expected = calibration.probabilities(source(*inputs).detach().numpy())
            np.testing.assert_allclose(scores, expected, atol=tolerance)


def test_word_order_matters_only_with_positions():
    for positions in (False, True):
        torch.manual_seed(0)
        network = TweetNetwork(
            paper.architecture(16, positions=positions), torch.randn(9, 16)
        ).eval()
        forward, backward = network(
            torch.tensor([[1, 2, 3], [3, 2, 1]]), torch.zeros(2, dtype=torch.long)
        )
        assert torch.allclose(forward, backward, atol=1e-6) != positions


def test_word_dropout_drops_its_share_but_never_a_whole_tweet():
    torch.manual_seed(0)
    ids = torch.from_numpy(padded([[7] * 40, [7]] * 200))
    places, present = kept_words(ids, 0.7)
    assert (ids.gather(1, places)[present] == 7).all()
    assert present[1::2].sum(dim=1).tolist() == [1] * 200
    assert present[::2].sum() / (200 * 40) == pytest.approx(0.3, abs=0.02)
