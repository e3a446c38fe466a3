"""Parts of speech of English words, from LemmInflect's dictionary."""

from functools import lru_cache

from qlcore.language.vocabulary import ING_NOUNS

_ADJECTIVE_ENDINGS = ("ful", "ous", "ish", "less", "esque", "able", "ible", "ical", "istic", "ed", "ing", "like")


def verb_of(word: str) -> str | None:
    """The verb that the word may be a form of."""
    return next(iter(_lemmas(word).get("VERB", ())), None)


def verb_form(word: str) -> str | None:
    """One of "base", "s", "ing" and "ed", or None for a word that is no verb."""
    if not (verb := verb_of(word)):
        return None
    return "base" if word == verb else "ing" if word.endswith("ing") else "s" if word.endswith("s") else "ed"


def may_be_noun(word: str) -> bool:
    """A word that the dictionary lacks is taken for one, as names of products and breeds are."""
    if word in ING_NOUNS or " " in word:
        return True
    if lemmas := _lemmas(word):
        return "NOUN" in lemmas and verb_form(word) != "ing"
    return not is_adjective(word)


def is_adjective(word: str) -> bool:
    """Whether the word may describe a noun after it, as participles do too."""
    if word in ING_NOUNS:
        return False
    if lemmas := _lemmas(word):
        form = verb_form(word)
        return "ADJ" in lemmas or form == "ing" or (form == "ed" and "NOUN" not in lemmas)
    first, _, last = word.rpartition("-")
    return is_adjective(last) if first else len(word) > 6 and word.endswith(_ADJECTIVE_ENDINGS)


def is_manner(word: str) -> bool:
    """An adverb such as "gently"."""
    lemmas = _lemmas(word)
    return word.endswith("ly") and (set(lemmas) == {"ADV"} or (not lemmas and is_adjective(word[:-2])))


@lru_cache(maxsize=2**16)
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    # Only processes that read words pay for loading the dictionary.
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))
