"""Opening hours as typed in English, such as "Mon-Fri 9am-5pm", put into OpenStreetMap's syntax."""

import re
from itertools import groupby

_DAY = r"(?:mon?|tue?s?|we(?:ds?|dnes)?|thu?r?s?|fri?|sa(?:t|tur)?|sun?)(?:days?)?(?![a-z])\.?"
_TIME = r"(\d\d?)(?:[:.h](\d\d?)|(\d\d)|h)?(?!\d) ?(?:([ap])\.?m?\.?(?![a-z]))?"
_TO = r" ?(?:-|to|till?|until|through|thru) ?"
_PHRASES = {
    r"\b(daily|every ?day|all week|7 days( a week)?)\b": "mo-su",
    r"\bweekdays\b": "mo-fr",
    r"\bweekends?\b": "sa-su",
    r"\b((public|bank) )?holidays\b": "ph",
    r"\b(24 ?(hours|hrs)|24/7|all day|always)\b|(?<![-\d])(?<!- )24 ?h\b(?! ?-)": "00:00-24:00",
    r"\b(12 )?(noon|midday)\b": "12pm",
    r"\b(12 )?midnight\b": "12am",
}
_TOKEN = re.compile(
    rf"(?P<days>(?P<first>{_DAY})(?:{_TO}(?P<last>{_DAY}))?|ph\b)"
    rf"|(?P<hours>(?P<start>{_TIME}){_TO}(?P<end>{_TIME})|(?:closed|off)\b)"
    r"""|(?:open|and|from|on)\b|[ ,;:.&/|{}\[\]'"]|(?P<unknown>.)"""
)


def typed_hours(text: str) -> str:
    """Raises ValueError unless every word is understood, and can mean only one thing."""
    text = " ".join(text.lower().split())
    for phrase, meaning in _PHRASES.items():
        text = re.sub(phrase, meaning, text)
    tokens = (token for token in _TOKEN.finditer(text) if token.lastgroup)
    runs = [(kind, list(run)) for kind, run in groupby(tokens, lambda token: token.lastgroup)]
    if [kind for kind, _ in runs] == ["hours"]:
        return _hours(runs[0][1])
    if runs and runs[0][0] == runs[-1][0] == "days" and len(runs) > 1:  # "Mon-Sat 9-18, closed Sun"
        *open_then, closed = runs[-2][1]
        if open_then and not closed["start"]:
            runs[-2:] = [("hours", open_then), ("hours", [closed]), runs[-1]]
    if not runs or len(runs) % 2 or any(kind == "unknown" for kind, _ in runs):
        raise ValueError("these are no days and hours")
    written, last_end = "", "24:00"
    for pair in map(dict, zip(runs[::2], runs[1::2], strict=True)):  # days and hours, in either order
        hours = _hours(pair["hours"])
        # Dinner adds to lunch. Other hours replace what was said of the same days.
        separator = ", " if hours != "off" and hours[:5] >= last_end else "; "
        written += f"{separator}{','.join(map(_days, pair['days']))} {hours}"
        last_end = hours[-5:] if hours != "off" and hours[-5:] > hours[:5] else "24:00"
    return written[2:]


def _days(token: re.Match[str]) -> str:
    return "-".join(day[:2].title() for day in token.group("first", "last") if day) or "PH"


def _hours(tokens: list[re.Match[str]]) -> str:
    spans = [_span(token["start"], token["end"]) for token in tokens if token["start"]]
    if spans and len(spans) < len(tokens):
        raise ValueError("it is both open and closed")
    return ",".join(spans) or "off"


def _span(first: str, last: str) -> str:
    (start, start_half), (end, end_half) = _minutes(first), _minutes(last)
    noon = 12 * 60
    if end_half and not start_half and 60 <= start < 13 * 60:  # 5-10pm and 9-5pm
        start = end - ((end - start) % noon or noon)
    elif start_half and not end_half and 60 <= end < 13 * 60:  # 9am-5
        end = start + ((end - start) % noon or noon)
    elif not (start_half or end_half or first[0] == "0" or last[0] == "0") and max(start, end) < 13 * 60:
        if start < 6 * 60 or end < 3 * 60:  # 5-11 and 10-2
            raise ValueError("it may mean the day or the night")
        end += noon * (end <= start)  # 9-5
    return "-".join("{:02}:{:02}".format(*divmod(m, 60)) for m in (start % 1440, end % 1440 or 1440))


def _minutes(time: str) -> tuple[int, bool]:
    """Since midnight, and whether it says am or pm."""
    found = re.match(_TIME, time)
    assert found
    hour, minute, half = int(found[1]), int(found[2] or found[3] or 0), found[4]
    if minute > 59 or hour > (12 if half else 24):
        raise ValueError(f"{time!r} is no time of day")
    return (hour % 12 + 12 * (half == "p") if half else hour) * 60 + minute, bool(half)
