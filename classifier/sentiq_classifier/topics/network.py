"""The topic network: one small attention layer over the default model's tokens and their input states.

It gives each token a weight for every topic, and one sentiment. A text speaks of a topic if the weights in one of its
windows add up to 1, so a long text gains no topics by its length alone. Its sentiment about that topic is the
weighted mean of all its tokens' sentiments.
"""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from sentiq_classifier.config import TransformerConfig
from sentiq_classifier.models.batching import Windows, enumerate_runs, pad
from sentiq_classifier.models.evidence import feature_count
from sentiq_classifier.models.transformer import SPECIAL_WORDS, Transformer
from sentiq_classifier.scorer import SENTIMENTS
from sentiq_classifier.text.subwords import AnyTokenizer

SHAPE = TransformerConfig(width=32, heads=2, feed_forward=64, layers=1, window=32, gated=False, evidence=None)
_HIDDEN, _TINY = 256, 1e-9


class TopicNetwork(nn.Module):
    def __init__(self, tokenizer: AnyTokenizer, inputs: int, topics: int) -> None:
        """`inputs` is the size of a subword's vector plus that of its embedding in the default model."""
        super().__init__()
        self.projection = nn.Sequential(nn.Linear(inputs, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, SHAPE.width))
        self.reader = Transformer(SHAPE, tokenizer, SPECIAL_WORDS, np.empty(0, np.uint32), topics + len(SENTIMENTS))
        self.reader.inform = nn.Linear(feature_count(len(SENTIMENTS)), SHAPE.width)
        self.sentiment_bias = nn.Parameter(torch.zeros(topics, len(SENTIMENTS)))

    def token_logits(self, states: torch.Tensor, windows: Windows) -> torch.Tensor:
        """[tokens, width] -> [tokens, topics + sentiments]: the logarithms of the weights, then the sentiment."""
        starts, lengths = (torch.from_numpy(each) for each in windows[:2])
        places, mask = pad(starts, lengths, int(lengths.max()))
        logits: torch.Tensor = self.reader.head(self.reader.token_states(functional.embedding(places, states), mask))
        return logits[mask]

    def pool(self, logits: torch.Tensor, windows: Windows, texts: int) -> tuple[torch.Tensor, torch.Tensor]:
        """For each text and topic: the logit that it is spoken of, and the logits of its sentiment."""
        topics, owners = len(self.sentiment_bias), torch.from_numpy(windows.texts)
        weights, sentiments = logits[:, :topics, None].exp(), functional.pad(logits[:, None, topics:], (1, 0), value=1)
        in_windows = torch.zeros(len(owners), topics, sentiments.shape[2]).index_add(
            0, torch.from_numpy(enumerate_runs(windows.lengths)[0]), weights * sentiments
        )
        sums = torch.zeros(texts, *in_windows.shape[1:]).index_add(0, owners, in_windows)
        peaks = torch.zeros(texts, topics).scatter_reduce(
            0, owners[:, None].expand(-1, topics), in_windows[..., 0], "amax"
        )
        return (peaks + _TINY).log(), sums[..., 1:] / (sums[..., :1] + _TINY) + self.sentiment_bias
