"""What is assumed about visits to each kind of place, for matching a position. These are not measured."""

from functools import lru_cache
from typing import NamedTuple

from deckg.text import phrase_set, phrases, stems


class Typical(NamedTuple):
    footfall: float  # visits, relative to a small shop's
    minutes: float  # the median stay
    extent: float = 0.0  # metres; a visit to a park is recorded anywhere in it


USUAL = Typical(1.0, 25)

_LISTINGS = {
    "restaurant diner steakhouse bistro food pizza sushi": Typical(3.0, 65),
    "cafe coffee coffee_shop tea_room bakery ice_cream": Typical(3.0, 35),
    "fast_food fast_food_restaurant food_court sandwich burger": Typical(3.0, 25),
    "bar pub nightclub nightlife lounge brewery": Typical(2.5, 100),
    "supermarket grocery grocery_store convenience convenience_store kiosk pharmacy": Typical(3.0, 15),
    "mall department_store shopping_center marketplace station terminal": Typical(5.0, 30, 40),
    "museum gallery library arts_centre attraction worship church": Typical(3.0, 60, 20),
    "cinema theatre theater concert_hall music_venue events_venue": Typical(3.0, 130, 15),
    "gym fitness sport pool sauna spa": Typical(2.5, 75, 10),
    "park garden square plaza beach lake forest cemetery": Typical(2.0, 35, 70),
    "airport stadium zoo theme_park nature_reserve national_park ski_area": Typical(3.0, 120, 150),
    "school college university hospital": Typical(2.0, 180, 30),
    "hotel hostel accommodation": Typical(1.5, 300, 10),
    "salon hairdresser barber massage dentist doctor clinic": Typical(0.7, 50),
    "office embassy": Typical(0.4, 180),
    "artwork memorial monument sculpture statue fountain bandstand atm rental taxi recycling": Typical(
        0.3, 8
    ),
    "shop store": USUAL,
}
_BY_PHRASE = {phrase: one for listing, one in _LISTINGS.items() for phrase in phrase_set(listing)}


@lru_cache(maxsize=4_096)
def typical_of(category_path: str) -> Typical:
    """By the deepest level of the category that is listed here."""
    levels = reversed(category_path.split(">"))
    return next((_BY_PHRASE[p] for level in levels for p in phrases(stems(level)) if p in _BY_PHRASE), USUAL)
