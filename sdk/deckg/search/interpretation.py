"""How a request was read, for showing to the person who made it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Term:
    """Some words of a request, and what they were taken to mean."""

    words: str  # in lower case, without accents
    labels: tuple[str, ...] = ()  # of categories and tags, any of which will do; the surest first
    name: str | None = None  # what was looked for in places' names, if it means no category or tag
    excluded: bool = False  # as in "no sushi"

    @property
    def english(self) -> str:
        *others, last = self.labels or [f'the name "{self.name}"']
        listing = f"{', '.join(others)} or {last}" if others else last
        return f"not {listing}" if self.excluded else listing


@dataclass(frozen=True)
class Interpretation:
    terms: tuple[Term, ...]
    left_out: tuple[str, ...]  # words that were not understood, or that none of the places bears out
    places: int  # how many fit

    @property
    def english(self) -> str:
        understood = " + ".join(dict.fromkeys(term.english for term in self.terms))
        sentences = [f"Read as {understood}." if understood else "Nothing in this city matches that."]
        if understood and self.left_out:
            sentences.append(f"Left out: {', '.join(self.left_out)}.")
        if understood and not self.places:
            sentences.append("No place in this city fits.")
        return " ".join(sentences)
