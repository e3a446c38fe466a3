"""A CLIP tokenizer in which every word of the world is one token, and any other text can still be spelt."""

import json

from tokenizers import Tokenizer
from tokenizers.models import BPE
from tokenizers.pre_tokenizers import ByteLevel, Whitespace
from tokenizers.trainers import BpeTrainer
from transformers import CLIPTokenizer

from qlcore.datasets.scenes import CLASSES, MOST_OBJECTS, PLACES
from qlcore.language.captions import counted

TOKENS = 16
WORD_END = "</w>"


def build_tokenizer() -> CLIPTokenizer:
    phrases = [counted(label, count) for label in CLASSES for count in range(MOST_OBJECTS + 1)]
    learner = Tokenizer(BPE(end_of_word_suffix=WORD_END))
    learner.pre_tokenizer = Whitespace()
    trainer = BpeTrainer(end_of_word_suffix=WORD_END, show_progress=False)
    learner.train_from_iterator([*phrases, *PLACES, "nothing and a"], trainer)
    merges = [(left, right) for left, right in json.loads(learner.to_str())["model"]["merges"]]
    spellings = [letter + end for end in ("", WORD_END) for letter in sorted(ByteLevel.alphabet())]
    # The end mark is last, because CLIP pools at the highest token id.
    tokens = dict.fromkeys([*spellings, *(left + right for left, right in merges), "<|startoftext|>", "<|endoftext|>"])
    vocabulary = {token: index for index, token in enumerate(tokens)}
    return CLIPTokenizer(vocab=vocabulary, merges=merges, model_max_length=TOKENS)
