"""What kinds of place and their tags are called, in over a hundred languages.

The words are those of the iD editor's tagging schema, © iD Contributors, under the licence in LICENSE.md.
"""

from deckg_server.vocabulary.table import Concept, Vocabulary, Words

__all__ = ["Concept", "Vocabulary", "Words"]
