"""The verbs of instructions, by what they ask for."""

from qlcore.language.words import word_set

ADD = word_set(
    "add insert include introduce incorporate integrate embed append attach affix install superimpose overlay paste"
    " inject sprinkle scatter nestle hang plant park stick tuck invite spawn feature throw toss mount grow pop"
)
PUT = word_set(
    "put place position set lay rest situate locate arrange align stand seat sit drop bring perch show display"
    " reposition relocate move take transport teleport send"
)
"""With "a cat" these add, and with "the cat" they move it or change its scene."""
MOVE = word_set("move shift slide drag push pull nudge relocate reposition raise lower lift center centre")
REMOVE = word_set(
    "remove delete erase eliminate eradicate expunge expel banish discard omit exclude obliterate efface purge subtract"
    " ditch lose clear wipe strip rid hide abolish"
)
REPLACE = word_set("replace swap exchange substitute trade switch interchange")
CHANGE = word_set(
    "change turn convert transform make switch alter modify morph transmute update adjust set edit transition shift"
    " render redraw reimagine recreate remake revise adapt transfer redo"
)
PAINT = word_set("paint repaint color colour recolor recolour dye tint tinge stain coat spray adorn shine cover")
BUILD = word_set("build rebuild craft construct sculpt carve mold mould cast forge reconstruct fashion")
DRAW = word_set("draw paint sketch generate create produce render depict")
GIVE = word_set("give have wear hold carry adopt get sport equip dress outfit provide")
ADORN = word_set("enrich enliven decorate adorn grace populate furnish embellish infuse enhance arrange top")
"""These add what follows "with"."""
GROW = word_set("enlarge grow expand magnify increase upsize raise")
SHRINK = word_set("shrink reduce decrease minify downsize diminish minimize minimise lower")
RESIZE = GROW | SHRINK | word_set("resize scale rescale double triple halve")
COPY = word_set("duplicate clone copy replicate")
KEEP = word_set("keep preserve maintain retain leave spare")
STAY = word_set("stay remain")
VANISH = word_set("vanish disappear go")
BECOME = word_set("be become turn look appear seem resemble")
DEPICT = word_set(
    "depict show showcase reflect resemble illustrate convey simulate portray evoke capture create represent feature"
    " display be become look appear mimic imitate suggest emulate have include present match reveal give"
)
"""After "to" these lead to what a picture is to become: "change the background to depict a beach"."""
ALTER = word_set("change touch alter modify affect move edit disturb remove distort lose damage")
"""With "do not" or "without" these keep."""
ACTIONS = word_set(
    "sit stand lie lay walk run fly look rest play ride hold wear eat graze swim sleep wait pose jump carry join hang"
    " travel move appear become turn stay remain shine float stare smile perch frolic drink lick chase go"
)
"""What objects do. After a noun these are verbs, though each is a noun too."""
BLEND = word_set("blend match complement harmonize harmonise fit merge inpaint")
RESTORE = word_set(
    "blur sharpen brighten darken lighten deblur denoise dehaze upscale crop rotate flip mirror zoom restore colorize"
    " colourise extract isolate write open close smooth retouch outpaint extend invert saturate desaturate"
)
"""What other editors do. A sentence with one of these is never read as a remark."""
OF_OBJECTS = ADD | REMOVE | REPLACE | CHANGE | PAINT | MOVE | RESIZE | COPY | word_set("put place position give line")
"""Those that start another edit after a comma or "and"."""
ALL = OF_OBJECTS | PUT | BUILD | DRAW | GIVE | ADORN | RESTORE | word_set("apply use opt choose stylize stylise")

PHRASAL = {
    "get rid of": "remove",
    "do away with": "remove",
    "dispose of": "remove",
    **{f"{verb} {particle}": "remove" for verb in ("take", "wipe", "clear") for particle in ("away", "out", "off")},
    **{f"{verb} out": "remove" for verb in ("edit", "paint", "photoshop", "leave", "rub")},
    **{f"{verb} out": "replace" for verb in ("swap", "switch", "change")},
    **{f"{verb} in": "add" for verb in ("bring", "throw")},
    **{f"make {noun} to": "change" for noun in ("adjustments", "changes", "modifications", "alterations")},
    **{f"i {denial} want": "remove" for denial in ("don't", "do not")},
    "there shouldn't be": "remove",
    "there should not be": "remove",
    **{
        f"{denial} {verb}": "lack"
        for denial in ("does not", "doesn't")
        for verb in ("contain", "feature", "have", "show")
    },
    "cut out": "isolate",
    "take on": "have",
    "opt for": "use",
    "go for": "use",
    "line up": "line",
    "scale up": "enlarge",
    "blow up": "enlarge",
    "scale down": "shrink",
}
"""Each with the plain verb that means the same."""
