def test_an_id_comes_first_then_the_whole_name(device, town):
    assert device.search("p17")[0].id == "p17"
    assert device.search(town.names[17].upper())[0].name == town.names[17]


def test_words_match_in_any_order_and_across_name_and_category(device, town):
    wanted = {
        place
        for place, name, category in zip(town.ids, town.names, town.categories, strict=True)
        if "Old" in name.split() and category.endswith("Café")
    }
    assert wanted
    assert wanted <= {place.id for place in device.search("cafe OLD", 600)}
    assert device.search("cafe xylophone") == []


def test_the_nearest_comes_first(device, town):
    row = next(i for i, brand in enumerate(town.brands) if brand == "Basket")
    assert device.search("basket", near=(town.lat[row], town.lon[row]))[0].id == town.ids[row]
