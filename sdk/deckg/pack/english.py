"""What an English label says about a place.

The lists cover the Foursquare, OpenStreetMap and Overture taxonomies. They match whole words, and lean
towards caution where a label could mean either.
"""

from deckg.text import phrase_set, phrases, stems

SENSITIVE = {
    "homes": """
        residence residential apartment condo condominium housing dormitory dorm private_home home_private
        private_house nursing_home care_home retirement_home group_home childrens_home assisted_living
        mobile_home_park trailer_park fraternity_house sorority_house orphanage""",
    "health": """
        health healthcare medical medicine hospital hospice clinic doctor physician practitioner nurse
        nursing dentist dental dentistry pharmacy drugstore chemist dispensary optician optometrist
        eye_care hearing_aid emergency_room urgent_care ambulance surgery surgeon surgical therapy
        therapist counseling counselling counselor psychology psychiatry psychiatric psychoanalyst rehab
        rehabilitation addiction abuse treatment_center abortion fertility family_planning
        maternity_center midwife doula prenatal childbirth lactation placenta paternity sperm pregnancy
        cancer dialysis hiv std blood donor diagnostic imaging laboratory_testing clinical acupuncture
        acupuncturist chiropractor ayurveda reiki reflexology colonic dietitian nutritionist weight_loss
        hypnosis prosthetic orthotic orthopedist allergist anesthetist internist hospitalist obstetrician
        pediatric pediatrician geriatric infectious_disease sleep_specialist behavior_analyst memory_care
        personal_care_service iv_hydration lice_treatment body_contouring liposuction wellness_program
        cannabis marijuana crisis suicide sober_living support_group stress_management mobility_equipment
        funeral mortuary cremation crematorium nose_throat endoscopist family_practice geneticist
        pain_management hematology oncology retina_specialist bulk_billing tui_na emergency_department
        obstetrics orthopedics orthopaedics orthodontics neurosurgeon birthing ambulatory_care
        sample_collection morgue acne teeth hair_loss foot_care chiropractic methadone detox
        recovery_center alcoholics_anonymous vaccination infirmary sanatorium polyclinic physio herbalist""",
    "worship": """
        worship religion religious spiritual church cathedral chapel basilica mosque masjid synagogue temple
        shrine gurdwara monastery convent abbey mission prayer kingdom_hall cemevi terreiro mikvah mikveh
        madrasa yeshiva seminary parish quaker congregation diocese mohel scientology freemasonry""",
    "politics": """
        politic political politician campaign_office party_office labor_union labour_union trade_union
        office_union polling voting lobbyist""",
    "adult": """
        adult erotic sex strip_club stripclub striptease brothel swinger swingerclub love_hotel escort
        gay lesbian lgbt lgbtq lgbtqi lgbtqia queer transgender fetish bdsm""",
    "legal and social aid": """
        legal law lawyer attorney solicitor notary courthouse court_house bail jail prison detention
        probation police immigration refugee asylum mediator private_investigation wills social_service
        social_facility social_centre social_security human_service welfare food_bank soup_kitchen
        homeless womens_shelter emergency_shelter halfway_house foster_care adoption_service
        child_protection family_service disability unemployment employment_agency debt_relief payday
        senior_citizen elder_care charity litigation paralegal social_center prosecutor barrister dui""",
}
_SENSITIVE = phrase_set(" ".join(SENSITIVE.values()))
_SPECIALISTS = (
    "ologist",
    "ology",
    "iatrist",
    "iatry",
    "dontist",
    "therapy",
    "therapist",
    "opath",
    "opathic",
    "opathy",
    "iatric",
)
# Other languages put these before English words, as in "Schwulen Bar".
_BEGINNINGS = ("lgbt", "lsbt", "hlbt", "lesbi", "lesben", "schwul", "homose", "eroti", "bordel", "psych")
# Alone these name a home or a court; within a longer label ("Home Goods Store", "Food Court") they do not.
ALONE = phrase_set("home house flat court union")
_HARMLESS = phrase_set("""
    health_food health_market health_beauty health_club health_spa health_fitness adult_education law_school
    medical_school nursing_school dentistry_school pharmacy_school medical_science college_counseling
    career_counseling animal_hospital pet_hospital animal_clinic pet_clinic veterinary_clinic aromatherapy
    service_apartment holiday_apartment charity_shop charity_store technology biotechnology technologist
    archaeology archeology archaeologist cosmetology cosmetologist geology geologist zoology ecology biology
    anthropology ethnology paleontology meteorology astrology mixology""")

_OFFICES = phrase_set("""
    office company corporate headquarters coworking startup factory industrial warehouse manufacturer b2b
    business_to_business business_center business_park government_building embassy consulate
    professional_service consultant consulting agency contractor accountant""")
_NOT_OFFICES = phrase_set("""
    post_office box_office ticket_office tourist_office office_supply office_equipment travel_agency
    rental_agency ticket_agency tour_agency theatre_company theater_company brewing_company
    business_professional_service""")

# A label that ends in one of these is ordinary. The table of `kinds` has OpenStreetMap's many more.
ORDINARY = phrase_set("""
    food drink dining eat restaurant eatery cafe caf coffee tea bakery bistro brasserie diner deli bodega
    joint pizza pizzeria sushi noodle burger sandwich taco burrito salad bbq seafood wing dessert donut bagel
    yogurt breakfast brunch buffet cafeteria steakhouse gastropub truck stand grocery supermarket market
    bar pub lounge nightlife nightclub speakeasy brewery winery distillery beer wine karaoke casino
    shop store shopping retail boutique bookstore bookshop mall outlet dealer dealership wholesaler supplier
    supply clothing apparel fashion accessory book gift furniture electronics jewelry decor florist kiosk
    art culture entertainment museum gallery theater theatre cinema multiplex library music concert venue
    festival fair arcade comedy jazz dance billiard sight attraction landmark monument lookout scenic historic
    outdoor recreation nature park garden plaza square beach lake river mountain hill trail island harbor
    marina pier farm field ranch zoo playground campground camping geography neighborhood city town village
    sport active_life fitness gym stadium arena pool rink golf tennis basketball baseball soccer football
    hockey volleyball bowling ski skate yoga pilates boxing climbing swimming track racetrack dojo league
    accommodation lodging hotel motel hostel inn resort travel tour transport transportation airport airline
    plane terminal rail railway train tram subway metro bus ferry boat taxi road street bridge parking garage
    gas_station fuel rest_area automotive auto car motorcycle bike bicycle wash rental repair installation
    education school preschool college university campus classroom class academy tutor instructor instruction
    beauty salon spa barber barbershop hair nail tanning tattoo massage laundry cleaning tailor photography
    bank banking atm credit_union insurance financial real_estate accountant post_office city_hall courier
    pet veterinarian home_service home_improvement contractor construction engineering manufacturer factory
    b2b business_to_business media advertising marketing printing design designer software event convention
    storage warehouse recycling catering coworking cemetery craft snack canteen cuisine fusion tapas halal
    kosher vegan vegetarian gluten_free spirit fruit vegetable cupcake waffle roastery attractions_activities
    goods gear equipment retailer delivery shipping auction gardening landscaping plumbing roofing removal
    pest_control towing maintenance restoration inspection production development event_planning dog_run
    academic_building cottage cabin circus fishing sailing surfing riding""")
# These say nothing of what goes on in a place. A label is judged by what comes before them.
VAGUE = phrase_set("""
    service center centre office company business corporate organization organisation association agency
    building facility place spot site area space room hall house home club court station studio parlor line
    location institution institute establishment community group society foundation professional provider
    general other misc miscellaneous unknown none yes private public care shelter practice poi amenity""")
# Harmless in English, though another language uses them only for sensitive kinds.
NEUTRAL = _HARMLESS | phrase_set("""
    international molecular dent cardio cabaret laboratory student polishing hospitality forum family
    terrace""")


def is_sensitive(level: list[str]) -> bool:
    """Whether the stems of one level of a path name a sensitive kind of place."""
    return any(
        phrase in _SENSITIVE or (" " not in phrase and _has_telling_root(phrase))
        for phrase in _phrases_without(level, _HARMLESS)
    )


def is_office(category_path: str) -> bool:
    """Whether the path names a workplace, which a stranger has no reason to visit."""
    return any(
        not _OFFICES.isdisjoint(_phrases_without(stems(level), _NOT_OFFICES))
        for level in category_path.split(">")
    )


def _has_telling_root(word: str) -> bool:
    return word.startswith(_BEGINNINGS) or word.endswith(_SPECIALISTS)


def _phrases_without(label: list[str], exceptions: frozenset[str]) -> list[str]:
    found = list(phrases(label))
    excused = {part for phrase in exceptions.intersection(found) for part in phrases(phrase.split())}
    return [phrase for phrase in found if phrase not in excused]
