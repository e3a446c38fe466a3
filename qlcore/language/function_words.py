"""The closed classes of words, which hold a sentence together."""

from qlcore.language.dictionary import is_manner
from qlcore.language.words import NUMBERS, word_set

DETERMINERS = word_set(
    "a an the this that these those some any all each every another no both its his her their my our your several many"
    " a_few few much only"
)
PRONOUNS = {word: word for word in word_set("it them this that these those there everything me")} | {
    "him": "it",
    "her": "it",
    "he": "it",
    "she": "it",
    "they": "them",
    "them all": "them",
    "everyone": "everyone",
    "everybody": "everyone",
}

_PREPOSITIONS = {
    "in": "in inside within inside_of",
    "on": "on onto upon atop on_top_of on_to across along throughout",
    "above": "above over",
    "below": "below under underneath beneath",
    "next to": "next_to beside besides near nearby near_to close_to alongside adjacent_to against among amongst amid"
    " amidst around closest_to nearest_to closer_to nearer_to in_the_vicinity_of",
    "far from": "farthest_from furthest_from",
    "in front of": "in_front_of infront_of before ahead_of",
    "behind": "behind in_back_of",
    "between": "between in_between",
    "into": "into in_to -> => \N{RIGHTWARDS ARROW}",
    "to": "to toward towards",
    "from": "from out_of off_of off",
    "instead of": "instead_of in_place_of rather_than in_lieu_of in_the_place_of",
    "except": "except except_for apart_from other_than excluding aside_from but_not",
    "like": "like reminiscent_of similar_to inspired_by characteristic_of akin_to typical_of",
    "with": "with using",
    "through": "through via",
    "made of": "made_of made_from made_out_of",
    "as if": "as_if as_though",
}
PREPOSITIONS = {word: meaning for meaning, words in _PREPOSITIONS.items() for word in word_set(words)} | {
    word: word for word in word_set("of for by at as without during outside away out up down than about")
}
"""Each with the one that stands for all of its meaning."""

ADVERBS_OF_PLACE = word_set("underwater indoors outdoors")
CONJUNCTIONS = word_set("and & + , plus as_well_as along_with together_with")
BREAKS = word_set(". ; ! ? : then and_then after_that afterwards but while whilst")
AUXILIARIES = word_set("is are was were be been being 's 're has have had take_place takes_place")
MODALS = word_set(
    "should shall must will would could can may might ought_to needs_to need_to has_to have_to is_to are_to to_be"
)
RELATIVES = word_set("that which who")
NEGATIONS = word_set("not never don't dont do_not doesn't shouldn't isn't aren't cannot can't or if unless either nor")

OPENERS = word_set(
    "can_you could_you would_you will_you would_you_mind can_we could_we shall_we let's lets let_us we_should"
    " you_should we_need_to you_need_to we_must"
    " i_want_you_to i'd_like_you_to i_would_like_you_to i_need_you_to i_want_to i_need_to"
    " i'd_like_to i_would_like_to try_to try go_ahead_and it's_time_to help_me help_me_to is_it_possible_to"
    " would_it_be_possible_to how_about what_about why_not now next first finally lastly hi hello hey ok okay can_i"
    " could_i do_you_think_you_could i_was_wondering_if_you_could are_you_able_to be_sure_to make_sure_to see"
)
"""Ways to start a request that add nothing to it."""
WISHES = word_set(
    "let have i_want i'd_love i'd_like i_would_like i_need we_need we_want i_wish what_if imagine"
    " suppose ensure ensuring"
    " make_sure making_sure verify confirm make_it_so so so_that such_that can could should would_be_nice_if"
    " i_would_love it_would_be_nice_if it_would_be_great_if give_me show_me get_me"
)
"""What follows these is to be true of the result."""
FILLERS = word_set(
    "please pls kindly thanks thank_you for_me if_possible if_present if_applicable if_any if_you_can as_well also too"
    " just simply exactly altogether somewhere instead in_total in_all overall very still ( ) \N{EM DASH} \N{EN DASH}"
    " from_view from_sight anymore"
)
STAYING = word_set(
    "unchanged intact untouched unaltered unaffected undisturbed alone as_is as_it_is as_they_are the_same in_place"
    " the_way_it_is the_way_they_are where_it_is where_they_are preserved maintained retained kept"
)
DEGREES = {
    **dict.fromkeys(word_set("slightly a_bit a_little a_little_bit a_tad somewhat"), "slightly"),
    **dict.fromkeys(word_set("much a_lot significantly considerably substantially way further farther"), "much"),
    **{"twice": "2x", "double": "2x", "triple": "3x", "thrice": "3x", "half": "0.5x", "all the way": "fully"},
}
ONE_WORD = word_set(
    "as_big as_large as_small black_and_white walk_in drive_in built_in close_up pick_up left_hand right_hand"
)
"""Several words that act as one."""

PAUSES = BREAKS | CONJUNCTIONS
ALL = PAUSES.union(
    DETERMINERS, PRONOUNS, PREPOSITIONS, AUXILIARIES, MODALS, RELATIVES, NEGATIONS, STAYING, NUMBERS, ["'"]
)
_MEANINGFUL_ADVERBS = DEGREES.keys() | word_set("only partly partially nearly approximately vertically diagonally")


def is_open(word: str) -> bool:
    """Whether the word is a noun, a verb, an adjective or an adverb."""
    return bool(word) and word not in ALL


def is_auxiliary(word: str) -> bool:
    return word in AUXILIARIES or word in MODALS


def starts_noun_phrase(word: str) -> bool:
    return word in DETERMINERS or word in PRONOUNS or word in NUMBERS or word.isdecimal()


def is_filler(word: str) -> bool:
    """Whether the word changes nothing that an edit could show, as "please" and "gently" do not."""
    return word in FILLERS or (word not in _MEANINGFUL_ADVERBS and is_manner(word))
