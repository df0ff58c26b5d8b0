import pytest

from deckg.pack.kinds import Sensitivity, is_office, is_sensitive, verdict

SENSITIVE = """Home (private), Home, Residential Building (Apartment / Condo), College Residence Hall,
    Doctor's Office, Drugstore / Pharmacy, Shop > Pharmacies, dermatologist, amenity=place_of_worship,
    church_cathedral, Spiritual Center, political_party_office, Voting Booth, Gay Bar, strip_club,
    adult_store, Financial or Legal Service, divorce_and_family_law, Service > Social facility, food_banks,
    homeless_shelter, Health and Medicine > Anything, HOSPITAL"""
HARMLESS = """Terrace,
    Home Goods Store, Furniture / Home Store, Shop > Home > Lamps, Health Food Store, Food Court,
    Tennis Court, Law School, Steakhouse, Ramen / Noodle House, Guest house, Animal Shelter, adult_education,
    Shop > Party, Essex Pub, Hospitality, Health & Beauty > Hair Salon, Nursery School, Bank, c169352, """


@pytest.mark.parametrize("category", SENSITIVE.split(","))
def test_sensitive_in_each_taxonomy(category):
    assert is_sensitive(category)


@pytest.mark.parametrize("category", HARMLESS.split(","))
def test_a_shared_word_does_not_make_a_place_sensitive(category):
    assert not is_sensitive(category)


def test_an_exception_excuses_only_its_own_words():
    assert is_sensitive("Health Food Store and Pharmacy")


def test_offices():
    assert all(
        map(is_office, ["Office", "Office > Company", "corporate_office", "Coworking Space", "Factory"])
    )
    assert not any(
        map(is_office, ["Post Office", "Paper / Office Supplies Store", "Shop > Travel agency", ""])
    )


VERDICTS = {
    Sensitivity.SENSITIVE: """urology,
        obstetrics_and_gynecology, emergency_department, Office > Union, Kirche,
        Apotheke, Arztpraxis, Kinderzahnarzt, Haus, Gesundheit > Apotheke, Schwulen Bar, Arztpraxis / Shop,
        Cabinet médical, IGLESIA, Hammaslääkäri, Аптека, صيدلية, 口腔诊所, 약국""",
    Sensitivity.ORDINARY: """Kneipe, Bäckerei, Rathaus, Gasthaus, Casa de cambio, Kahvila, Кафе, مطعم, 咖啡馆,
        Gastropub, Burger Joint, car_repair_service, Food > Anything, College Technology Building > Cafeteria,
        Kneipe / Café, International Grocery, Animal Hospital > Pet Store""",
    Sensitivity.UNKNOWN: """c169352 > c170016, 42, node, Other, Office > Company, Building, Büro, Verein,
        Professional services, Xyzzy Center, Garden Xyzzy Center, Kneipe / Xyzzy, """,
}


@pytest.mark.parametrize("expected", VERDICTS)
def test_verdicts_in_many_languages(expected):
    labels = [label.strip() for label in VERDICTS[expected].split(",")]
    assert {label: verdict(label) for label in labels} == dict.fromkeys(labels, expected)


def test_padding_cannot_hide_a_sensitive_word_behind_an_ordinary_one():
    assert verdict("Café > " + "x " * 1000 + "Apotheke") != Sensitivity.ORDINARY
