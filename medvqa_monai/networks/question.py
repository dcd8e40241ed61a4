"""Question encoders: a recurrent network over word embeddings."""

from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from medvqa_monai.networks.registry import register
from medvqa_monai.text import PADDING


class EncodedQuestion(NamedTuple):
    summary: Tensor
    """[batch, width]"""
    words: Tensor
    """[batch, length, width]"""
    mask: Tensor
    """[batch, length]; false on padding"""


class RecurrentEncoder(nn.Module):
    """The summary is the final state, or with `pooled` the greatest state. Padding changes neither."""

    def __init__(
        self,
        vocabulary_size: int,
        *,
        embedding: int = 300,
        width: int = 256,
        dropout: float = 0.0,
        cell: type[nn.RNN] | type[nn.LSTM] = nn.LSTM,
        bidirectional: bool = False,
        pooled: bool = False,
    ) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary_size, embedding, padding_idx=PADDING)
        # Two one-way networks rather than packed sequences, which are slow on a CPU and do not export.
        self.ahead = cell(embedding, width, batch_first=True)
        self.back = cell(embedding, width, batch_first=True) if bidirectional else None
        self.dropout, self.pooled = nn.Dropout(dropout), pooled
        self.width = width * (2 if bidirectional else 1)

    def forward(self, tokens: Tensor) -> EncodedQuestion:
        mask = tokens != PADDING
        last = mask.long().sum(1, keepdim=True) - 1
        vectors = self.embedding(tokens)
        words = self.ahead(vectors)[0]
        summary = _take(words, last)[:, 0]
        if self.back is not None:
            mirror = (last - mask.long().cumsum(1) + 1).clamp(min=0)
            backward = _take(self.back(_take(vectors, mirror))[0], mirror)
            words, summary = torch.cat([words, backward], 2), torch.cat([summary, backward[:, 0]], 1)
        if self.pooled:
            summary = words.masked_fill(~mask[..., None], -1.0).amax(1)
        return EncodedQuestion(self.dropout(summary), words, mask)


def _take(states: Tensor, positions: Tensor) -> Tensor:
    return states.gather(1, positions[..., None].expand(-1, -1, states.shape[2]))


register("question", "rnn")(partial(RecurrentEncoder, cell=nn.RNN))
register("question", "lstm")(RecurrentEncoder)
register("question", "bilstm")(partial(RecurrentEncoder, bidirectional=True))
register("question", "bilstm-max")(partial(RecurrentEncoder, bidirectional=True, pooled=True))
