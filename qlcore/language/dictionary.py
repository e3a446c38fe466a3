"""Parts of speech of English words, from LemmInflect's dictionary."""

from functools import lru_cache

from qlcore.language import verbs
from qlcore.language.vocabulary import ING_NOUNS
from qlcore.language.words import word_set

_NOUNS_TOO = word_set("remote accessory top bar")
_VERBS = verbs.ALL | verbs.ACTIONS | verbs.VANISH | verbs.BLEND | verbs.DEPICT | verbs.KEEP | verbs.BECOME
_VERB_ENDINGS = ("ify", "ize", "ise", "ate", "en")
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
    if word in ING_NOUNS or word in _NOUNS_TOO or " " in word:
        return True
    if lemmas := _lemmas(word):
        # The dictionary has some nouns only as verbs: "pan", "log".
        overlooked = set(lemmas) == {"VERB"} and verb_of(word) not in _VERBS and not word.endswith(_VERB_ENDINGS)
        return ("NOUN" in lemmas and verb_form(word) != "ing") or (overlooked and verb_form(word) in ("base", "s"))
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
    if not word.endswith("ly"):
        return False
    return set(lemmas) == {"ADV"} if (lemmas := _lemmas(word)) else is_adjective(word[:-2])


def participle(verb: str) -> str:
    """Such as "sitting"."""
    from lemminflect import getAllInflections

    return str(getAllInflections(verb, "VERB").get("VBG", [verb])[0])


@lru_cache(maxsize=2**16)
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    # Only processes that read words pay for loading the dictionary.
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))
