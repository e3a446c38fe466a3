"""What words mean to an editor: which name the picture, scenery, a medium, a material or nothing that can be drawn."""

from qlcore.language.nouns import class_name
from qlcore.language.words import word_set

PICTURE = word_set("picture image photo photograph pic shot snapshot scene composition frame canvas view img")
BACKGROUND = word_set(
    "background backdrop setting scenery environment surroundings location landscape scene bg weather season locale"
    " terrain time_of_day"
)
GENERIC = word_set("object animal item thing product subject one")
"""Names for whatever the caption counts."""

GROUND = word_set(
    "grass lawn field meadow grassland pasture ground floor flooring land soil dirt mud sand gravel snow snowfield ice"
    " road street sidewalk pavement path pathway trail highway runway track court pitch sky air water sea ocean beach"
    " shore coast shoreline coastline seaside desert forest woods woodland jungle rainforest savanna savannah prairie"
    " tundra park garden yard backyard farm farmland countryside city cityscape town skyline greenery vegetation wall"
    " room interior horizon distance valley slope seawater"
)
"""Scenery that spreads over a picture. As the subject of a change it means the scene."""
PLACES = (
    GROUND
    | BACKGROUND
    | word_set(
        "mountain mountainside mountaintop hill hillside cliff canyon cave volcano glacier iceberg island lake pond"
        " river riverbank stream waterfall swamp marsh reef oasis dune bay harbor harbour lagoon pool plain plateau"
        " range orchard vineyard plantation grove wilderness wonderland paradise nature outback arctic safari village"
        " downtown suburb neighborhood neighbourhood metropolis alley square plaza market marketplace mall store shop"
        " supermarket cafe restaurant bar pub bakery kitchen bedroom bathroom office classroom library museum gallery"
        " studio stage stadium arena gym playground zoo circus carnival fair festival concert party wedding theater"
        " theatre airport station factory warehouse garage barn stable church cathedral temple castle palace hospital"
        " laboratory lab hotel lobby hall hallway ballroom rooftop balcony patio porch terrace courtyard campsite lot"
        " site cemetery graveyard ruins battlefield racetrack course rink resort space galaxy nebula universe moon"
        " mars planet world underwater indoors outdoors vista panorama seascape snowscape area sunset sunrise dusk"
        " dawn twilight night nighttime midnight daytime daylight day noon morning afternoon evening winter spring"
        " summer autumn fall snowfall rain storm thunderstorm snowstorm blizzard rainstorm aurora eiffel_tower"
        " colosseum pyramid taj_mahal acropolis"
    )
)
SURROUNDING = word_set("sky air room interior forest woods jungle desert park garden yard city field meadow water")
"""Scenery that things are in, and not on."""
LANDMARKS = word_set("building skyscraper tree bush cloud rock house fence bridge foliage flower star wave")
"""Objects that are scenery when they stand behind others, or are to become scenery."""
WEATHER = word_set("snowy sunny rainy cloudy foggy misty stormy overcast wintry snowing raining autumnal")
SETTING_WORDS = word_set("ambiance ambience atmosphere feel vibe mood theme")
"""After a place, these still name the place: "a desert atmosphere"."""
TIMES = word_set("night nighttime night_time sunset sunrise dusk dawn twilight midnight noon")
STOOD_ON = word_set("beach table desk street road farm lawn mountain hill island moon stage plate shelf")
WORN = word_set(
    "leash lead hat cap helmet costume suit tuxedo dress gown skirt shirt t-shirt sweater hoodie jacket coat vest"
    " uniform outfit clothes clothing armor armour pajamas pyjamas scarf collar harness shorts jeans pants trousers"
    " shoe boot glass sunglass mask wetsuit jersey robe bikini blouse attire apron top"
)
NO_PLACES = word_set(
    "fire hold sale display diet order row line circle grid pair pile stack motion action focus shadow half reverse"
    " profile pose position direction side angle love pain danger least most once random all charge piece"
)
"""What follows "in", "on" or "at" without naming a place."""

MEDIA = word_set(
    "painting drawing sketch cartoon watercolor watercolour illustration comic anime manga woodcut engraving mosaic"
    " poster art artwork render rendering sepia monochrome monochromatic grayscale greyscale"
    " black_and_white black-and-white pastel"
    " charcoal gouache acrylic lithograph linocut woodblock etching fresco caricature doodle graffiti collage origami"
    " claymation animation cgi impressionism impressionist expressionism expressionist cubism cubist surrealism"
    " surrealist pointillism pointillist fauvism baroque renaissance rococo ukiyo-e cyberpunk steampunk vaporwave"
    " synthwave noir ghibli pixar disney minecraft low-poly stained_glass stained-glass blueprint tapestry embroidery"
    " daguerreotype polaroid masterpiece comic_book comic-book pixel-art 8-bit 16-bit art_deco art_nouveau line-art"
    " pop_art line_art crayon lego"
    " van_gogh monet picasso rembrandt warhol dali matisse hokusai klimt cartoonish hand-drawn"
)
STYLE_WORDS = word_set("style aesthetic aesthetics")
STYLE_SUFFIXES = word_set(
    "effect effects filter look technique techniques styling treatment photography visuals"
    " version feel vibe form rendition"
)
"""These may follow a medium: "a watercolour effect"."""
AGED = word_set("vintage retro old old-fashioned antique")

MATERIALS = {name: name for name in word_set(
    "wood metal glass stone marble gold silver bronze copper brass steel iron chrome aluminum aluminium plastic rubber"
    " leather fabric cloth denim silk velvet wool cotton linen paper cardboard ceramic porcelain clay concrete brick"
    " granite crystal diamond jade ice wax bamboo wicker oak mahogany lego yarn fur felt foam plaster terracotta"
    " chocolate stainless_steel carbon_fiber obsidian sandstone platinum titanium suede"
)} | {"wooden": "wood", "metallic": "metal", "woolen": "wool", "woollen": "wool", "bricks": "brick"}  # fmt: skip
COLOUR_NOUNS = word_set(
    "color colour colors colours hue shade tint tone coloring colouring paint pigment shades hues tones"
)
MATERIAL_NOUNS = word_set("material texture finish surface")

FLAWS = word_set(
    "blur blurry blurred blurring fuzzy out-of-focus focus haze hazy fog foggy mist misty smog murk murky noise noisy"
    " grain grainy static speckle speck artifact artefact distortion interference pixel pixelation rain rainy raindrop"
    " rainfall rainwater drizzle downpour droplet streak precipitation moisture snowflake snowfall flurry shadow"
    " shadowy shadowed shading shade silhouette glare flare reflection watermark watermarked mark marking branding"
    " copyright signature insignia imprint overlay veil blemish imperfection flaw defect disturbance vignette"
    " scratch dust red_eye drop flake particle frost spot patch dot smudge gloom storm clutter trademark ownership"
    " wetness"
)
"""Faults of a picture as a whole, which restoration removes and this project does not."""
VIRTUES = SETTING_WORDS | word_set(
    "charm beauty life interest appeal realism energy warmth character whimsy drama flair touch sense hint burst splash"
    " dynamic balance harmony variety company fun joy magic allure artistry spirit story narrative grace depth look"
    " context element aesthetic liveliness sweetness elegance effect contrast point decor coziness cuteness vibrancy"
    " diversity impact"
)
"""What people say an edit is for: "to add some charm"."""
ABSTRACT = (
    FLAWS
    | VIRTUES
    | COLOUR_NOUNS
    | STYLE_WORDS
    | STYLE_SUFFIXES
    | word_set(
        "text word lettering caption title writing font lighting sunlight exposure glow highlight detail perspective"
        " angle pose posture gesture smile frown age gender makeup size shape proportion layout structure texture"
        " material pattern design aspect feature content part rest area section region edge border outline stroke"
        " brushstroke brushwork wash layer palette nuance medium nature journey world moment finish space gap trace"
        " identity everything anything nothing something else way time amount count total half kind type sort"
        " foreground place visual flow weather season other hairstyle haircut bounding_box"
    )
)
_ABSTRACT_ENDINGS = ("ness", "ity", "ism", "ance", "ence", "ment", "tion", "sion", "ancy", "ency")
_CONCRETE = word_set(
    "station workstation playstation television ambulance fence monument instrument ornament apartment pavement mansion"
    " lotion potion city university harness decoration carnation garment equipment appliance condiment cement basement"
    " plantation intersection celebrity residence entrance advertisement document parchment prism"
    " lance vegetation pediment"
    " arrangement attachment compartment formation installation medication supplement organism"
)

COMPOUNDS = word_set(
    "hot_dog potted_plant dining_table parking_meter polar_bear red_panda black_bear grizzly_bear giant_panda"
    " bald_eagle blue_jay blue_whale golden_retriever german_shepherd french_fry french_bulldog french_toast"
    " orange_juice orange_tree orange_slice sweet_potato green_bean green_onion red_wine white_wine light_bulb"
    " light_switch light_pole light_fixture remote_control mobile_phone cell_phone smart_phone smart_watch ice_cream"
    " ice_cube ice_cream_cone paper_towel paper_clip frying_pan rolling_pin cutting_board washing_machine rocking_chair"
    " swimming_pool shopping_cart shopping_bag sleeping_bag watering_can fishing_rod steering_wheel living_room"
    " dining_room parking_lot hot_air_balloon high_chair stuffed_animal rubber_duck top_hat olive_oil"
    " traffic_light street_light stop_sign fire_hydrant teddy_bear sports_ball sports_car hair_drier hair_dryer"
    " sea_lion rose_bush lemon_tree peach_tree olive_tree chocolate_bar safety_vest hard_hat soft_drink back_pack"
    " trash_can soda_can garbage_can tin_can bowling_ball bowling_pin running_shoe walking_stick sewing_machine"
    " vending_machine ceiling_fan wedding_cake wedding_dress boxing_glove flying_saucer"
    " red_eye bounding_box eiffel_tower taj_mahal"
    " time_of_day pop_art line_art comic_book stained_glass art_deco art_nouveau van_gogh stainless_steel carbon_fiber"
)
"""Names whose first word is no description of the second."""
ING_NOUNS = word_set(
    "painting drawing rendering engraving etching building ceiling lighting setting clothing railing awning frosting"
    " icing topping dressing pudding dumpling duckling seedling earring stocking wedding morning evening flooring"
    " bedding shading coloring colouring lettering writing branding marking carving siding surroundings"
)
PAIRS = word_set(
    "glasses sunglasses eyeglasses goggles scissors headphones binoculars chopsticks jeans pants trousers shorts"
)
"""Plural in form, and one thing."""
GROUPS = word_set(
    "group herd flock bunch pack crowd row pile lot lots stack cluster collection set line swarm school fleet team"
    " number variety assortment couple family"
)
PRAISE = word_set("cute adorable beautiful lovely pretty nice majestic whole entire main existing current original")
"""Adjectives that do not tell one object from another."""


def is_scenery(name: str) -> bool:
    return not PLACES.isdisjoint([name, _head(name), name.rpartition(" ")[2]])


def is_abstract(name: str) -> bool:
    """Whether the name is of something that has no box: a quality, a fault of the picture, or writing."""
    head = _head(name)
    return head in ABSTRACT or (head.endswith(_ABSTRACT_ENDINGS) and head not in _CONCRETE)


def _head(name: str) -> str:
    return class_name(name.rpartition(" ")[2])
