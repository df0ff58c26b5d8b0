"""Category paths for OpenStreetMap's tags and Overture's codes, under one set of top-level groups."""

from collections.abc import Mapping
from functools import cache

from deckg.pack.kinds import is_office, is_sensitive
from deckg.text import phrase_set, phrases, stems

# The keys that make an OpenStreetMap object a place, the most telling first, with the group of their values.
# For a key that is not in _ONLY, every value counts.
OSM_GROUPS = {
    "amenity": "Service",
    "shop": "Shop",
    "tourism": "Sights",
    "leisure": "Sport",
    "healthcare": "Health",
    "historic": "Sights",
    "office": "Office",
    "craft": "Service",
    "club": "Club",
    "natural": "Outdoors",
    "waterway": "Outdoors",
    "mountain_pass": "Outdoors",
    "boundary": "Outdoors",
    "man_made": "Sights",
    "place": "Sights",
    "railway": "Transport",
    "aeroway": "Transport",
    "aerialway": "Transport",
    "landuse": "Outdoors",
    "building": "Building",
}
_ONLY = {
    "natural": "peak volcano water beach bay cape cave_entrance spring hot_spring geyser glacier arch wood",
    "waterway": "waterfall",
    "boundary": "national_park",
    "man_made": "lighthouse observatory tower windmill watermill pier",
    "place": "square island islet",
    "railway": "station halt",
    "aeroway": "aerodrome terminal",
    "aerialway": "station",
    "landuse": "cemetery winter_sports",
    "building": """
        apartments residential house dormitory church cathedral chapel mosque synagogue temple hospital""",
}
_NO_PLACE = """
    no vacant bench waste_basket waste_disposal vending_machine post_box telephone clock parking_entrance
    parking_space bicycle_parking motorcycle_parking outdoor_seating picnic_table"""
# Tags whose value would mislead as a label, or land in the wrong group.
_PATHS = {
    "natural=water": "Outdoors > Lake",
    "natural=wood": "Outdoors > Forest",
    "mountain_pass=yes": "Outdoors > Mountain pass",
    "historic=yes": "Sights > Historic site",
    "historic=building": "Sights > Historic site",
    "historic=house": "Sights > Historic site",
    "amenity=shelter": "Outdoors > Hut",
    "amenity=dancing_school": "Sport > Dance",
    "tourism=apartment": "Accommodation > Holiday apartment",
    "tourism=apartments": "Accommodation > Holiday apartment",
    "tourism=information": "Service > Tourist information",
    "shop=bakery": "Food > Bakery",
    "shop=charity": "Shop > Charity shop",
    "shop=hairdresser": "Service > Hairdresser",
    "shop=beauty": "Service > Beauty salon",
    "shop=massage": "Service > Massage",
    "leisure=adult_gaming_centre": "Nightlife > Gambling",
    "aeroway=aerodrome": "Transport > Airport",
    "railway=station": "Transport > Railway station",
    "railway=halt": "Transport > Railway station",
    "aerialway=station": "Transport > Cable car station",
}
# A second tag often tells a sight from a utility: a hut from a bus shelter, or a lake from a sewage basin.
_LAKE, _HUT = _PATHS["natural=water"], _PATHS["amenity=shelter"]
_ONLY_IF = {
    _PATHS["tourism=information"]: {"information": "office visitor_centre"},
    _HUT: {
        "shelter_type": "basic_hut lean_to weather_shelter rock_shelter wildlife_hide picnic_shelter gazebo"
    },
    "Sights > Tower": {"tower:type": "observation bell_tower defensive clock"},
}
_UNLESS = {
    _HUT: {"highway": "bus_stop platform", "public_transport": "platform", "bus": "yes"},
    _LAKE: {"water": "wastewater sewage basin ditch drain fish_pass", "reservoir_type": "sewage tailings"},
}
TELLING = tuple(key for keys in (*_ONLY_IF.values(), *_UNLESS.values()) for key in keys)
_KINDS = {
    "Food": """
        restaurant cafe coffee coffee_shop tea_room fast_food food food_court ice_cream ice_cream_shop bakery
        diner bistro steakhouse dessert donut sandwich_shop bagel_shop delicatessen juice_bar eat_drink""",
    "Nightlife": """
        bar pub biergarten beer_garden nightclub dance_club lounge brewery winery casino gambling karaoke
        stripclub strip_club""",
    "Culture": """
        museum gallery theatre theater cinema arts_centre library music_venue concert_hall events_venue
        planetarium bandstand opera performing_art cultural_center comedy_club entertainment""",
    "Sights": """
        attraction landmark historical_building monument castle palace fort fountain artwork sculpture statue
        viewpoint lookout zoo aquarium theme_park amusement_park marketplace plaza lighthouse""",
    "Outdoors": """
        park garden nature_reserve playground beach lake mountain trail waterfall marina picnic_site river""",
    "Sport": """
        gym fitness sport stadium arena pool golf golf_course bowling yoga martial_art sauna public_bath dojo
        active_life""",
    "Accommodation": """
        hotel hostel motel inn guest_house bed_breakfast resort lodge chalet hut camp_site campground
        caravan_site accommodation""",
    "Transport": """
        parking fuel gas_station charging_station bus_station train_station ferry_terminal airport taxi
        car_rental bicycle_rental car_sharing transportation""",
    "Education": "school college university kindergarten preschool childcare education",
    "Health": """
        hospital clinic doctor dentist dentistry pharmacy medical health therapy surgeon chiropractor""",
    "Worship": "worship church cathedral chapel mosque synagogue temple monastery religious_organization",
    "Residence": "apartment residential dormitory condominium housing nursing_home retirement_home",
    "Shop": "shop store shopping retail market supermarket boutique dealer bookstore florist supply",
    "Service": "service salon barber spa repair bank credit_union atm post_office laundromat",
}
_GROUPS = {phrase: group for group, listing in _KINDS.items() for phrase in phrase_set(listing)}


def osm_categories(tags: Mapping[str, str]) -> list[str]:
    """Every category that the tags give an object, the most telling first."""
    paths = [
        _osm_path(key, value)
        for key in OSM_GROUPS
        for value in map(str.strip, tags.get(key, "").lower().split(";"))
        if value and value not in _NO_PLACE.split() and (key not in _ONLY or value in _ONLY[key].split())
    ]
    paths = [path for path in paths if _is_sight(path, tags)]
    if len(paths) > 1:
        # A café in a block of flats is not a home, and "attraction" says less than any other tag.
        paths = [path for path in paths if not path.startswith("Residence")] or paths
        paths.sort(key=lambda path: path == "Sights > Attraction")
    cuisine = tags.get("cuisine", "").replace(",", ";").partition(";")[0].strip()
    if cuisine and paths and paths[0] in ("Food > Restaurant", "Food > Fast food"):
        paths[0] += f" > {label_of(cuisine)}"
    return paths


def _is_sight(path: str, tags: Mapping[str, str]) -> bool:
    def among(listings: Mapping[str, str]) -> list[bool]:
        return [tags[key].lower() in listing.split() for key, listing in listings.items() if key in tags]

    return all(among(_ONLY_IF.get(path, {}))) and not any(among(_UNLESS.get(path, {})))


@cache
def overture_category(*hierarchy: str) -> str:
    """A path from Overture's hierarchy, or from the bare code that releases without one give."""
    if len(hierarchy) > 1:
        return " > ".join(map(label_of, hierarchy))
    label = label_of(hierarchy[0])
    group = _group(label) or ("Office" if is_office(label) else "Other")
    if group == "Food" and label.endswith(" restaurant"):
        group = "Food > Restaurant"
    return _under(group, label)


@cache
def _osm_path(key: str, value: str) -> str:
    if path := _PATHS.get(f"{key}={value}"):
        return path
    group, label = OSM_GROUPS[key], label_of(value)
    if value == "yes":
        return group
    if key == "building":
        return f"{_group(label) or 'Residence'} > {label}"
    if key in ("amenity", "tourism", "leisure"):
        return _under(_group(label) or group, label, group)
    return f"{group} > {label}"


def _under(group: str, label: str, otherwise: str = "Other") -> str:
    """A group must not make a harmless label sensitive: a health spa does not go under Health."""
    return f"{otherwise if is_sensitive(group) and not is_sensitive(label) else group} > {label}"


def _group(label: str) -> str | None:
    return next((_GROUPS[phrase] for phrase in phrases(stems(label)) if phrase in _GROUPS), None)


def label_of(code: str) -> str:
    if code == "cafe":
        return "Café"
    return " ".join(code.replace("_", " ").replace(">", " ").split()).capitalize()
