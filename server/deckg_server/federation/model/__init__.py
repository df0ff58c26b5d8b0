"""The model that a run leaves with each member. Using it takes neither torch nor Flower."""

from deckg_server.federation.model.member_model import MemberModel, ScoredPlace

__all__ = ["MemberModel", "ScoredPlace"]
