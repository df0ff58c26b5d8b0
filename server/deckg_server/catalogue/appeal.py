"""How much a stranger would want each kind of place, from general knowledge and no check-in data."""

from deckg.text import phrase_set, phrases, stems

_LEVELS = {
    1.0: """
        museum castle palace fort fortress zoo aquarium attraction landmark viewpoint lookout scenic
        botanical_garden national_park theme_park amusement_park waterfall beach planetarium observatory""",
    0.8: """
        park garden gallery historic_site archaeological_site ruin monument lighthouse marketplace market_hall
        public_market farmers_market night_market square plaza theatre theater opera concert_hall arts_centre
        cultural_center performing_art nature_reserve hot_spring water_park cafe coffee_shop tea_room""",
    0.6: """
        restaurant bistro brasserie steakhouse diner gastropub pizza sushi ramen noodle bakery patisserie
        ice_cream dessert breakfast bar pub beer_garden biergarten brewery winery cinema movie_theater
        music_venue jazz comedy_club library sauna public_bath lake peak mountain trail cave island
        ski_area ski_resort flea_market sight eat_drink""",
    0.4: """
        food drink fast_food fast_food_restaurant food_court joint sandwich deli nightlife nightclub lounge
        entertainment culture stadium arena bowling arcade escape_room spa pool outdoor recreation nature
        playground marina harbor bridge tower fountain artwork sculpture statue memorial mall shopping_center
        department_store book bookstore gift souvenir antique chocolate confectionery""",
    0.1: """
        shop store shopping retail supermarket grocery market gym fitness sport hotel hostel accommodation
        station airport ferry information""",
    -0.5: """
        service salon barber barbershop hairdresser beauty nail laundry tailor repair dealer rental bank
        post_office convenience convenience_store kiosk school college university education building road
        neighborhood craft transport transportation subway light_rail taxi cemetery veterinary agency""",
    -1.0: """
        atm parking car_park park_ride fuel gas_station charging_station car_wash automotive automotive_shop
        wholesale wholesaler wholesale_store supplier storage warehouse factory industrial industrial_park
        business_park contractor office recycling toilet vending funeral funeral_director moving_target""",
}
_APPEAL = {phrase: value for value, listing in _LEVELS.items() for phrase in phrase_set(listing)}
# Below these, a word changes its meaning: "Shop > Garden" is no garden, "Office > Museum" no museum.
_CEILINGS = {"shop": 0.4, "service": 0.1, "office": -1.0, "transport": 0.1, "accommodation": 0.1}


def appeal(category_path: str) -> float:
    """From 1 (a sight) to -1 (a car park), by the deepest level that is known. 0 if none is."""
    levels = [stems(level) for level in category_path.split(">")]
    known = (_APPEAL[phrase] for level in reversed(levels) for phrase in phrases(level) if phrase in _APPEAL)
    return min(next(known, 0.0), _CEILINGS.get(" ".join(levels[0]), 1.0))
