"""Sentences as clauses and their parts, by the grammar in `grammar.lark`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import lark

from qlcore.language import function_words as closed
from qlcore.language.tokens import Token, options
from qlcore.language.words import number_value

MOST_ATTEMPTS = 40
"""Ways to take a sentence's words that are tried, the likeliest first."""


class NotUnderstood(Exception):
    """Some words have no part in a reading. The message, if there is one, says how to put them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """A noun phrase, with the preposition, conjunction or verb that leads to it. Either may be missing."""

    link: str = ""
    verb: str = ""
    form: str = ""
    """The verb's, as in a Token."""
    amount: str = ""
    pronoun: str = ""
    determiners: tuple[str, ...] = ()
    number: int | None = None
    words: tuple[str, ...] = ()
    exact: str | None = None
    """The user's class that the last word names."""
    owner: "Part | None" = None
    lead: str = ""
    """The link or verb as written."""
    phrase: str = ""
    """The noun phrase as written."""

    @property
    def head(self) -> str:
        return self.words[-1] if self.words else ""

    @property
    def text(self) -> str:
        return f"{self.lead} {self.phrase}".strip()

    @property
    def definite(self) -> bool:
        return bool(self.pronoun or self.owner or set(self.determiners) & _DEFINITE)

    @property
    def indefinite(self) -> bool:
        return not self.definite and bool(self.determiners or self.number is not None)

    @property
    def bare(self) -> "Part":
        """The noun phrase alone."""
        return replace(self, link="", verb="", form="", lead="")

    def with_words(self, words: Sequence[str]) -> "Part":
        """With only the first of its words."""
        cut = self.phrase.removesuffix(" ".join(self.words[len(words) :])).strip()
        return replace(
            self, words=tuple(words), phrase=cut, exact=self.exact if len(words) == len(self.words) else None
        )


_DEFINITE = closed.DETERMINERS - {"a", "an", "another", "some", "several", "many", "a few", "few", "much", "no", "only"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Clause:
    mood: Literal["order", "statement", "fragment", "keeping"]
    verb: str = ""
    form: str = ""
    before: tuple[Part, ...] = ()
    """A statement's subject, or what an order puts in front of its verb."""
    parts: tuple[Part, ...] = ()
    wished: bool = False
    """It says what is to be, with "should", "let" or the like, and not what is."""


def written(parts: Sequence[Part]) -> str:
    return " ".join(part.text for part in parts).replace(" ,", ",").strip(", ")


def readings(text: str, known: frozenset[str], *, caption: bool = False) -> Iterator[list[Clause]]:
    """The ways in which tidy text fits the grammar, the likeliest first."""
    choices = options(text, known, caption=caption)
    if not choices or not all(choices):
        return
    picked: list[int] = []
    for _ in range(MOST_ATTEMPTS):
        if clauses := _parse(text, choices, picked):
            yield clauses
        # As an odometer turns: the last word that can be something else is, and those after it start anew.
        while picked and picked[-1] + 1 >= len(choices[len(picked) - 1]):
            picked.pop()
        if not picked:
            return
        picked[-1] += 1


def _parse(text: str, choices: Sequence[Sequence[Token]], picked: list[int]) -> list[Clause] | None:
    """Takes the words as `picked` says, and adds to it the first choice that fits for each word after those."""
    parser = _parser().parse_interactive()
    try:
        for index, tokens in enumerate(choices):
            if index == len(picked):
                expected = parser.choices()
                picked.append(
                    next((at for at, token in enumerate(tokens) if token.terminal in expected), len(tokens) - 1)
                )
            token = tokens[picked[index]]
            parser.feed_token(lark.Token(token.terminal, (token, text)))
        return list(parser.feed_eof())
    except lark.UnexpectedToken:
        return None


class _Build(lark.Transformer[lark.Token, list[Clause]]):
    """Each terminal's value is its Token and the whole text."""

    def start(self, children: list[Any]) -> list[Clause]:
        return [child for child in children if isinstance(child, Clause)]

    def order(self, children: list[Any]) -> Clause:
        _, before, verb, parts = children
        token = verb.value[0]
        return Clause(mood="order", verb=token.value, form=token.form, before=before or (), parts=parts or ())

    def statement(self, children: list[Any]) -> Clause:
        wish, subject, tokens, parts = children
        verb, form = (tokens[-1].value, tokens[-1].form) if tokens[-1].terminal == "VERB" else ("be", "base")
        wished = wish is not None or any(token.value in closed.MODALS for token in tokens)
        if form == "ed" and len(tokens) == 1:
            form = "s"
        return Clause(mood="statement", verb=verb, form=form, before=subject, parts=parts or (), wished=wished)

    def fragment(self, children: list[Any]) -> Clause:
        return Clause(mood="fragment", parts=children[1], wished=children[0] is not None)

    def keeping(self, children: list[Any]) -> Clause:
        return Clause(mood="keeping", verb=children[0].value[0].value, parts=children[1] or ())

    def predicate(self, children: list[Any]) -> list[Token]:
        return [child.value[0] for child in children]

    def parts(self, children: list[Part]) -> tuple[Part, ...]:
        return tuple(children)

    def linked(self, children: list[Any]) -> Part:
        return replace(children[1] or Part(), link=children[0].value[0].value, lead=_span(children[:1]))

    def verbal(self, children: list[Any]) -> Part:
        token = children[0].value[0]
        return replace(children[1] or Part(), verb=token.value, form=token.form, lead=_span(children[:1]))

    def amount(self, children: list[Any]) -> Part:
        return Part(amount=children[0].value[0].value, lead=_span(children))

    def noun_phrase(self, children: list[Any]) -> Part:
        def of(terminal: str) -> tuple[str, ...]:
            return tuple(child.value[0].value for child in children if child.type == terminal)

        return Part(
            pronoun="".join(of("PRON")),
            determiners=of("DET"),
            number=next(map(number_value, of("NUM")), None),
            words=of("WORD") + of("ADVERB"),
            exact=children[-1].value[0].word.exact,
            phrase=_span(children),
        )

    def owned(self, children: list[Any]) -> Part:
        owner, mark, *words = children
        return replace(self.noun_phrase(words), owner=owner, phrase=owner.phrase + _span([mark, *words]))


def _span(terminals: Sequence[lark.Token]) -> str:
    (first, text), (last, _) = terminals[0].value, terminals[-1].value
    return str(text[first.word.start : last.word.end])


@cache
def _parser() -> lark.Lark:
    grammar = files(__package__).joinpath("grammar.lark").read_text()
    return lark.Lark(grammar, parser="lalr", lexer="basic", transformer=_Build())
