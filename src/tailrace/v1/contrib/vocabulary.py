"""`tf.contrib.learn.preprocessing`: turns texts into rows of word numbers, outside any graph."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self

import numpy as np

from tailrace.engine import Array

from .vocabulary_files import read_vocabulary, write_vocabulary

__all__ = ["CategoricalVocabulary", "VocabularyProcessor", "tokenizer"]

_ACRONYM, _CAMEL_HUMP, _WORD = "[A-Z]{2,}(?![a-z])", "[A-Z][a-z]+(?=[A-Z])", r"[\w'-]+"


def tokenizer(iterator: Iterable[str]) -> Iterator[list[str]]:
    return map(re.compile(f"{_ACRONYM}|{_CAMEL_HUMP}|{_WORD}").findall, iterator)


class CategoricalVocabulary:
    """Numbers words from 1. Programs read `_mapping`, `_reverse_mapping` and `_freq`."""

    def __init__(self, unknown_token: Any = "<UNK>", support_reverse: bool = True) -> None:
        self._mapping, self._reverse_mapping = {unknown_token: 0}, [unknown_token]
        self._freq: Counter[Any] = Counter()
        self._freeze = False

    def __len__(self) -> int:
        return len(self._mapping)

    def freeze(self, freeze: bool = True) -> None:
        self._freeze = freeze

    def get(self, category: Any) -> int:
        if not self._freeze and category not in self._mapping:
            self._mapping[category] = len(self)
            self._reverse_mapping.append(category)
        return self._mapping.get(category, 0)

    def add(self, category: Any, count: int = 1) -> None:
        if self.get(category):
            self._freq[category] += count

    def trim(self, min_frequency: int, max_frequency: int = -1) -> None:
        """Keep the words whose counts lie strictly between the two, the commonest first."""
        ceiling = max_frequency if max_frequency > 0 else np.inf
        kept = [word for word, count in self._freq.items() if min_frequency < count < ceiling]
        kept.sort(key=lambda word: (-self._freq[word], isinstance(word, str), word))
        self._freq = Counter({word: self._freq[word] for word in kept})
        self._reverse_mapping[1:] = kept
        self._mapping = {word: number for number, word in enumerate(self._reverse_mapping)}

    def reverse(self, class_id: int) -> Any:
        return self._reverse_mapping[class_id]


class VocabularyProcessor:
    def __init__(
        self,
        max_document_length: int,
        min_frequency: int = 0,
        vocabulary: CategoricalVocabulary | None = None,
        tokenizer_fn: Callable[[Any], Iterable[Any]] | None = None,
    ) -> None:
        self.max_document_length, self.min_frequency = max_document_length, min_frequency
        self.vocabulary_ = vocabulary or CategoricalVocabulary()
        self._tokenizer = tokenizer_fn or tokenizer

    def fit(self, raw_documents: Any, unused_y: Any = None) -> Self:
        for words in self._tokenizer(raw_documents):
            for word in words:
                self.vocabulary_.add(word)
        if self.min_frequency > 0:
            self.vocabulary_.trim(self.min_frequency)
        self.vocabulary_.freeze()
        return self

    def transform(self, raw_documents: Any) -> Iterator[Array]:
        length = self.max_document_length
        for words in self._tokenizer(raw_documents):
            numbers = [self.vocabulary_.get(word) for word in list(words)[:length]]
            yield np.array(numbers + [0] * (length - len(numbers)), np.int64)

    def fit_transform(self, raw_documents: Any, unused_y: Any = None) -> Iterator[Array]:
        return self.fit(raw_documents).transform(raw_documents)

    def reverse(self, documents: Iterable[Iterable[int]]) -> Iterator[str]:
        return (" ".join(map(self.vocabulary_.reverse, numbers)) for numbers in documents)

    def save(self, filename: str) -> None:
        write_vocabulary(filename, self)

    @classmethod
    def restore(cls, filename: str) -> Any:
        return read_vocabulary(filename, VocabularyProcessor, CategoricalVocabulary, tokenizer)
