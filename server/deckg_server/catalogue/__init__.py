"""Readers for catalogues and check-in tables."""

from deckg_server.catalogue.appeal import appeal
from deckg_server.catalogue.columns import ChosenColumns
from deckg_server.catalogue.places import read_places
from deckg_server.catalogue.research import read_check_ins, read_friends, read_triples
from deckg_server.catalogue.sensitivity import vouch_for_all
from deckg_server.catalogue.tables import CheckIns, Places, Triples

__all__ = [
    "CheckIns",
    "ChosenColumns",
    "Places",
    "Triples",
    "appeal",
    "read_check_ins",
    "read_friends",
    "read_places",
    "read_triples",
    "vouch_for_all",
]
