"""How each kind of place is visited: how often, for how long, and how far from its pin.

The figures are round numbers from general knowledge, not fitted to anyone's data.
"""

from functools import lru_cache
from typing import NamedTuple

from deckg.text import phrase_set, phrases, stems


class Kind(NamedTuple):
    footfall: float  # visits, relative to a small shop's
    minutes: float  # the median stay
    extent: float = 0.0  # metres; a visit to a park is recorded anywhere in it


USUAL = Kind(1.0, 25)

_LISTINGS = {
    "restaurant diner steakhouse bistro food pizza sushi": Kind(3.0, 65),
    "cafe coffee coffee_shop tea_room bakery ice_cream": Kind(3.0, 35),
    "fast_food fast_food_restaurant food_court sandwich burger": Kind(3.0, 25),
    "bar pub nightclub nightlife lounge brewery": Kind(2.5, 100),
    "supermarket grocery grocery_store convenience convenience_store kiosk pharmacy": Kind(3.0, 15),
    "mall department_store shopping_center marketplace station terminal": Kind(5.0, 30, 40),
    "museum gallery library arts_centre attraction worship church": Kind(3.0, 60, 20),
    "cinema theatre theater concert_hall music_venue events_venue": Kind(3.0, 130, 15),
    "gym fitness sport pool sauna spa": Kind(2.5, 75, 10),
    "park garden square plaza beach lake forest cemetery": Kind(2.0, 35, 70),
    "airport stadium zoo theme_park nature_reserve national_park ski_area": Kind(3.0, 120, 150),
    "school college university hospital": Kind(2.0, 180, 30),
    "hotel hostel accommodation": Kind(1.5, 300, 10),
    "salon hairdresser barber massage dentist doctor clinic": Kind(0.7, 50),
    "office embassy": Kind(0.4, 180),
    "artwork memorial monument sculpture statue fountain bandstand atm rental taxi recycling": Kind(0.3, 8),
    "shop store": USUAL,
}
_KINDS = {phrase: kind for listing, kind in _LISTINGS.items() for phrase in phrase_set(listing)}


@lru_cache(maxsize=4_096)
def kind_of(category_path: str) -> Kind:
    """By the deepest level that is known."""
    levels = reversed(category_path.split(">"))
    return next((_KINDS[p] for level in levels for p in phrases(stems(level)) if p in _KINDS), USUAL)
