import pytest

from tests.support.samples import read

LOCATIONS = {
    "PE": ["Lima, Perú", "lima - peru", "Arequipa", "Pueblito Nuevo, Perú", "Lima, PerÃº"],
    "MX": ["CDMX", "México, D.F.", "Guadalajara, Jalisco", "Monterrey, N.L."],
    "CL": ["🇨🇱", "Santiago de Chile", "en mi casa 🇨🇱"],
    "AR": ["Córdoba, Argentina", "Córdoba, AR", "Buenos Aires", "argentina 💙"],
    "CO": ["Madrid, Colombia", "Bogotá, D.C."],
    "ES": ["Madrid", "Valencia, Spain", "Andalucía"],
    None: [
        *("Córdoba", "Santiago", "Mérida", "Soledad", "mi casa", "es", ""),
        *("Lima, Ohio", "Nuevo México", "Panama City, FL", "Miami", "🇧🇷", "Madrid, Narnia"),
        *("lejos de Cuba", "🇻🇪 en Madrid", "🇻🇪🇨🇱", "España / México", "Madrid - Buenos Aires"),
    ],
}


@pytest.mark.parametrize(
    ("location", "country"),
    [(location, country) for country, locations in LOCATIONS.items() for location in locations],
)
def test_a_profile_gives_the_variant_only_beyond_doubt(location, country):
    post = read({"text": "hola", "user": {"location": location}})
    assert (post.variant, post.variant_source) == (country, "profile" if country else "detected")


def test_the_order_is_given_then_place_then_profile():
    profile = {"text": "hola", "user": {"location": "Quito"}}
    geotagged = profile | {"place": {"country_code": "CL"}}
    assert read(geotagged | {"variant": "UY"}).variant == "UY"
    assert read(geotagged).variant == "CL"
    assert read(profile | {"place": {"country_code": "US"}}).variant == "EC"


def test_the_profile_of_an_x_v2_author():
    users = [{"id": "7", "username": "ana", "location": "Caracas"}]
    post = read({"data": {"text": "hola", "author_id": "7"}, "includes": {"users": users}})
    assert (post.variant, post.author) == ("VE", "ana")
