"""Made-up reviews that a tiny model learns in a second."""

import csv
import random

GOOD = ["great", "wonderful", "excellent", "lovely", "superb", "perfect", "good", "love", "best"]
BAD = ["terrible", "awful", "boring", "broken", "useless", "dreadful", "bad", "hate", "worst"]
PLAIN = ["the", "a", "this", "it", "is", "was", "and", "i", "we", "my", "film", "phone", "meal", "room", "app"]
PLAIN += ["service", "story", "price", "day", "with", "for", "really", ",", ".", "!"]


def review(rng, words):
    tokens = rng.choices(PLAIN, k=rng.randint(1, 14)) + rng.choices(words, k=rng.randint(1, 3))
    rng.shuffle(tokens)
    return " ".join(tokens)


def reviews(count, seed=0, positive=0.5):
    rng = random.Random(seed)
    labels = ["positive" if rng.random() < positive else "negative" for _ in range(count)]
    return [(review(rng, GOOD if label == "positive" else BAD), label) for label in labels]


def rated(count, seed=0):
    """Reviews of 1, 2, 3, 4 and 5 stars in turn."""
    rng, words = random.Random(seed), [BAD[:2], BAD[2:], ["okay", "average", "so-so"], GOOD[2:], GOOD[:2]]
    return [(review(rng, words[at % 5]), at % 5 + 1) for at in range(count)]


def write(path, rows, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def write_encoder(folder):
    """An encoder with random weights and no classifier, in Hugging Face's layout."""
    import torch
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words += GOOD + BAD + PLAIN
    transformers.BertTokenizer({word: index for index, word in enumerate(words)}, model_max_length=32).save_pretrained(
        folder
    )
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(words), max_position_embeddings=32, **shape)
    transformers.BertModel(config).save_pretrained(folder)
    return folder
