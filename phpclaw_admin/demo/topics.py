"""What the generated journals write about. `{}` stands for a post's subject."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    tagline: str
    #: By category.
    subjects: Mapping[str, Sequence[str]]
    titles: Sequence[str]
    sentences: Sequence[str]
    tags: Sequence[str]
    comments: Sequence[str]
    pages: Sequence[str]
    #: A picture's alternative text.
    photo: str


GARDENING = Topic(
    tagline="Notes from a small garden",
    subjects={
        "Vegetables": ("tomatoes", "broad beans", "garlic", "winter squash", "chard", "leeks"),
        "Flowers": ("dahlias", "sweet peas", "tulips", "foxgloves"),
        "Herbs & Fruit": ("basil", "rhubarb", "figs", "blackcurrants", "lemon thyme"),
    },
    titles=(
        "How to grow {} from scratch",
        "Five mistakes we made with {}",
        "A small-space guide to {}",
        "What a wet year taught us about {}",
        "Your questions on {}, answered",
        "Growing {} in pots",
        "A month-by-month plan for {}",
        "Why we changed our minds about {}",
    ),
    sentences=(
        "We have grown {} on the same plot for six seasons, and no two have been alike.",
        "Good drainage matters more to {} than any feed you can buy.",
        "Start later than the packet says, because cold soil costs more time than it saves.",
        "A thick mulch in spring halved our watering.",
        "Keep notes, since next year you will not remember which bed did best.",
        "Our neighbours swear by the opposite, and their {} are just as good.",
    ),
    tags=("beginners", "containers", "no-dig", "seed saving", "pests", "shade"),
    comments=(
        "Tried this last year and it worked a treat.",
        "Would this work on a north-facing balcony?",
        "Thank you, this is the clearest guide I have found.",
        "Slugs had all of mine. Any advice?",
        "Which variety would you pick for heavy clay?",
        "We do the same, but two weeks later this far north.",
    ),
    pages=("About", "Contact", "Planting calendar", "Privacy Policy"),
    photo="A bed of {}",
)

COFFEE = Topic(
    tagline="Roasted by the water, posted the same day",
    subjects={
        "Brew Guides": ("pour-over", "cold brew", "espresso", "stovetop coffee"),
        "From the Roastery": ("decaf", "light roasts", "Kenyan coffee", "blends"),
    },
    titles=(
        "A beginner's guide to {}",
        "Getting more from {}",
        "Your questions on {}, answered",
        "Three myths about {}",
        "How we taste {}",
    ),
    sentences=(
        "We test {} every morning before the roaster is lit.",
        "Weigh the water as well as the beans.",
        "If it tastes sour, grind finer; if it tastes bitter, grind coarser.",
        "Beans are at their best from one to four weeks after roasting.",
        "Soft water does more for {} than a dearer grinder.",
    ),
    tags=("recipes", "equipment", "origins", "tasting"),
    comments=(
        "This fixed my morning cup, thank you.",
        "What setting is that on the hand grinder?",
        "Does it work with oat milk?",
        "I use a little less water and like it better.",
    ),
    pages=("Our Story", "Delivery and Returns", "Wholesale", "Privacy Policy"),
    photo="A cup of {}",
)
