"""How alike two texts are: the cosine of their TF-IDF vectors."""

import math
import re
from collections import Counter
from collections.abc import Sequence

# Cutting words short joins "oscillator" with "oscillations" and "inhibits" with "inhibition".
STEM_LETTERS = 6

# A handful of short documents is too few for their frequencies alone to reveal the words that say nothing.
_FUNCTION_WORDS = re.compile(
    "about|after|all|also|and|any|are|been|between|both|but|can|each|every|for|from|has|have|how|into|its|more|most|"
    "not|one|only|other|over|same|shows?|such|than|that|the|their|them|then|there|these|they|this|those|through|two|"
    "under|until|was|were|what|when|where|which|while|whose|with|without"
)


def similarities(query: str, documents: Sequence[str]) -> list[float]:
    """One value from 0 to 1 for each document. Words that no document has are left out of the query."""
    counts = [_terms(document) for document in documents]
    spread = Counter(term for count in counts for term in count)
    rarity = {term: math.log((1 + len(documents)) / number) for term, number in spread.items()}

    def unit_vector(count: Counter[str]) -> dict[str, float]:
        weights = {term: number * rarity[term] for term, number in count.items() if term in rarity}
        length = math.hypot(*weights.values())
        return {term: weight / length for term, weight in weights.items()}

    asked = unit_vector(_terms(query))
    return [sum(weight * asked.get(term, 0.0) for term, weight in unit_vector(count).items()) for count in counts]


def _terms(text: str) -> Counter[str]:
    unbroken = text.casefold().replace("-\n", "")
    american = re.sub(r"(?<=\w\w\w)our", "or", unbroken)
    words = re.findall(r"[^\W\d_]{3,}", american)
    return Counter(word.removesuffix("s")[:STEM_LETTERS] for word in words if not _FUNCTION_WORDS.fullmatch(word))
