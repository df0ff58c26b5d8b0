"""The kinds of place that influence nothing a device sends, whatever the operator's catalogue says.

The lists cover the English labels of the Foursquare, OpenStreetMap and Overture taxonomies, with or without
their parents. They match whole words, and lean towards caution where a label could mean either.
"""

from functools import lru_cache

from deckg.text import phrase_set, phrases, stems

SENSITIVE = {
    "homes": """
        residence residential apartment condo condominium housing dormitory dorm private_home home_private
        private_house nursing_home care_home retirement_home group_home childrens_home assisted_living
        mobile_home_park trailer_park fraternity_house sorority_house orphanage""",
    "health": """
        health healthcare medical medicine hospital hospice clinic doctor physician practitioner nurse nursing
        dentist dental dentistry pharmacy drugstore chemist dispensary optician optometrist eye_care
        hearing_aid emergency_room urgent_care ambulance surgery surgeon surgical therapy therapist
        counseling counselling counselor psychology psychiatry psychiatric psychoanalyst rehab rehabilitation
        addiction abuse treatment_center abortion fertility family_planning maternity_center midwife doula
        prenatal childbirth lactation placenta paternity sperm pregnancy cancer dialysis hiv std blood donor
        diagnostic imaging laboratory_testing clinical acupuncture acupuncturist chiropractor ayurveda reiki
        reflexology colonic dietitian nutritionist weight_loss hypnosis prosthetic orthotic orthopedist
        allergist anesthetist internist hospitalist obstetrician pediatric pediatrician geriatric
        infectious_disease sleep_specialist behavior_analyst memory_care personal_care_service iv_hydration
        lice_treatment body_contouring liposuction wellness_program cannabis marijuana crisis suicide
        sober_living support_group stress_management mobility_equipment funeral mortuary cremation
        crematorium nose_throat endoscopist family_practice geneticist pain_management hematology oncology
        retina_specialist bulk_billing tui_na""",
    "worship": """
        worship religion religious spiritual church cathedral chapel basilica mosque masjid synagogue temple
        shrine gurdwara monastery convent abbey mission prayer kingdom_hall cemevi terreiro mikvah mikveh
        madrasa yeshiva seminary parish""",
    "politics": """
        politic political politician campaign_office party_office labor_union labour_union trade_union
        office_union polling voting lobbyist""",
    "adult": """
        adult erotic sex strip_club stripclub striptease brothel swinger swingerclub love_hotel escort
        gay lesbian lgbt lgbtq queer""",
    "legal and social aid": """
        legal law lawyer attorney solicitor notary courthouse court_house bail jail prison detention probation
        police immigration refugee asylum mediator private_investigation wills social_service social_facility
        social_centre social_security human_service welfare food_bank soup_kitchen homeless womens_shelter
        emergency_shelter halfway_house foster_care adoption_service child_protection family_service
        disability unemployment employment_agency debt_relief payday senior_citizen elder_care charity
        litigation paralegal""",
}
_SENSITIVE = phrase_set(" ".join(SENSITIVE.values()))
_SPECIALISTS = ("ologist", "iatrist", "iatry", "dontist", "therapy", "therapist", "opath", "opathic")
# Alone these name a home or a court; within a longer label ("Home Goods Store", "Food Court") they do not.
_ALONE = phrase_set("home house flat court")
_HARMLESS = phrase_set("""
    health_food health_market health_beauty health_club health_spa health_fitness adult_education law_school
    medical_school nursing_school dentistry_school pharmacy_school medical_science college_counseling
    career_counseling animal_hospital pet_hospital animal_clinic pet_clinic veterinary_clinic aromatherapy
    service_apartment holiday_apartment charity_shop charity_store""")

_OFFICES = phrase_set("""
    office company corporate headquarters coworking startup factory industrial warehouse manufacturer b2b
    business_to_business business_center business_park government_building embassy consulate
    professional_service consultant consulting agency contractor accountant""")
_NOT_OFFICES = phrase_set("""
    post_office box_office ticket_office tourist_office office_supply office_equipment travel_agency
    rental_agency ticket_agency tour_agency theatre_company theater_company brewing_company
    business_professional_service""")


@lru_cache(maxsize=4_096)
def is_sensitive(category_path: str) -> bool:
    """Whether any level of a path such as "Shop > Pharmacy" names a sensitive kind of place."""
    levels = [stems(level) for level in category_path.split(">")]
    return " ".join(levels[-1]) in _ALONE or any(
        phrase in _SENSITIVE or phrase.endswith(_SPECIALISTS)
        for level in levels
        for phrase in _phrases_without(level, _HARMLESS)
    )


def is_known(category_path: str) -> bool:
    """Whether the path says what kind of place this is."""
    return any(word.isalpha() for word in stems(category_path))


def is_office(category_path: str) -> bool:
    """Whether the path names a workplace, which a stranger has no reason to visit."""
    return any(
        not _OFFICES.isdisjoint(_phrases_without(stems(level), _NOT_OFFICES))
        for level in category_path.split(">")
    )


def _phrases_without(label: list[str], exceptions: frozenset[str]) -> list[str]:
    found = list(phrases(label))
    excused = {part for phrase in exceptions.intersection(found) for part in phrases(phrase.split())}
    return [phrase for phrase in found if phrase not in excused]
