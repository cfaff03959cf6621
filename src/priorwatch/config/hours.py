"""Hours in a config: whether they can be kept, how they should have been spelled, and what they say in words."""

import calendar
import re
from typing import Annotated

from pydantic import AfterValidator

EXAMPLE = "`22:00-07:00` or `Mo-Fr 08:00-18:00; Sa 09:00-13:00; PH off`"
MOST_CHARACTERS = 2000

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_DAY_NAMES = {name[:2]: name for name in _DAYS.split()}
_MONTH_NAMES = {name[:3]: name for name in _MONTHS.split()}
_PLACES = {"1": "first", "2": "second", "3": "third", "4": "fourth", "5": "fifth", "-1": "last"}

_UNKNOWABLE = {
    r"sunrise|sunset|dawn|dusk": "the sun's times are not known here: give times of the clock",
    r"\bSH\b": "school holidays are not known: give their dates, as in `2027 Jul 10-2027 Aug 15`",
    r"\bunknown\b": "cannot be `unknown`: each time is either within the hours or `off`",
    r":\d\d\+": "needs an end in place of the +, as in `18:00-24:00`",
    r":\d\d/": "cannot repeat with a /: list the times, as in `08:00-08:30,12:00-12:30`",
}
"""What the grammar allows, and the library would answer with a guess."""

_HABITS = {
    r"\s+": " ",
    r"(?i)\s*(?:[‐-―−]|\bto\b|\buntil\b)\s*": "-",
    r"(?i)\s*(?:\band\b|&)\s*": ",",
    r"(?i)\bweekdays?\b": "Mo-Fr",
    r"(?i)\bweekends?\b": "Sa-Su",
    r"(?i)\b(?:daily|every day)\b": "Mo-Su",
    r"(?i)\b(?:public )?holidays?\b": "PH",
    r"(?i)\balways\b": "24/7",
    r"(?<=[a-z]):\s": " ",
    r"(?<=:\d\d) (?=[A-Z])": "; ",
    r"[ ;]+$": "",
    r"\b(\d\d?)[.h](\d\d)(?!\d)": r"\1:\2",
    r"\b(\d\d?:\d\d):00\b": r"\1",
    r"\b(?!20\d\d-20\d\d)([01]\d|2[0-4])([0-5]\d)-([01]\d|2[0-4])([0-5]\d)\b": r"\1:\2-\3:\4",
}
"""Other ways to write hours, each with the grammar's."""


def _normal_form(text: str) -> str | None:
    """As the library writes these hours, less their comments, or None if it cannot read them."""
    from opening_hours import OpeningHours, validate

    return re.sub(r' ?"[^"]*"', "", str(OpeningHours(text))) if validate(text) else None


def _check_hours(text: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"is over {MOST_CHARACTERS:,} characters long")
    normal = _normal_form(text)
    if normal is None:
        if _normal_form(mended := respelled(text)):
            raise ValueError(f"is not how hours are spelled: write `{mended}`")
        raise ValueError(f"should be hours as OpenStreetMap's opening_hours writes them, such as {EXAMPLE}")
    for pattern, problem in _UNKNOWABLE.items():
        if re.search(pattern, normal):
            raise ValueError(problem)
    for number, (month, name) in enumerate(_MONTH_NAMES.items(), 1):
        for year, day in re.findall(rf"(?:(\d{{4}}) ?)?{month} (\d\d?)\b(?!:)", normal):
            if int(day) > calendar.monthrange(int(year or 2000), number)[1]:
                raise ValueError(f"{name} has no day {day}")
    return text


def _check_country(code: str) -> str:
    from opening_hours import OpeningHours

    try:
        OpeningHours("PH", country=code.upper())
    except Exception:  # The library's stubs do not name its errors.
        remedy = "give an ISO code such as CH, GB or US, or else list the dates, as in `Dec 25 off`"
        raise ValueError(f"is no country whose public holidays are known: {remedy}") from None
    return code.upper()


HoursText = Annotated[str, AfterValidator(_check_hours)]
Country = Annotated[str, AfterValidator(_check_country)]


def needs_country(text: str) -> bool:
    return "PH" in (_normal_form(text) or "")


def respelled(text: str) -> str:
    """What was probably meant.

    >>> respelled("Mon–Fri 8am to 5.30pm; Saturday 9-13"), respelled("2027-07-10 - 2027-07-24")
    ('Mo-Fr 08:00-17:30; Sa 09:00-13:00', '2027 Jul 10 - 2027 Jul 24')
    """
    months = list(_MONTH_NAMES)
    text = re.sub(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b", lambda m: f"{m[1]} {months[int(m[2]) - 1]} {m[3]}", text)
    for habit, spelling in _HABITS.items():
        text = re.sub(habit, spelling, text)
    text = re.sub(r"\b([A-Za-z]{3,})\b\.?", lambda word: _short_name(word[1]), text)
    text = re.sub(r"(?i)\b(\d\d?)(:\d\d)? ?([ap])m\b", _on_24_hours, text)
    return re.sub(
        rf"({'|'.join(months)})?(?<![\d:])( ?)(\d\d?)(:\d\d)?-(\d\d?)(:\d\d)?(?![\d:])",
        _in_full,
        text,
    )


def _in_full(span: re.Match[str]) -> str:
    """After a month, 10-24 means days. Elsewhere, 9-5 means a working day and 22-7 a night."""
    month, blank, first, first_minutes, last, last_minutes = span.groups()
    if month:
        return span[0]
    end = int(last) + 12 * (len(last) == 1 and int(last) < int(first) <= 12)
    return f"{blank}{first:0>2}{first_minutes or ':00'}-{end:02}{last_minutes or ':00'}"


def _short_name(word: str) -> str:
    names = (_DAY_NAMES | _MONTH_NAMES).items()
    return next((short for short, name in names if f"{name}s".startswith(word.capitalize())), word)


def _on_24_hours(time: re.Match[str]) -> str:
    return f"{int(time[1]) % 12 + 12 * (time[3] in 'pP'):02}{time[2] or ':00'}"


def in_words(text: str) -> str:
    """
    >>> in_words("Mo-Fr 08:00-18:00; Sa 09:00-13:00; PH off")
    'Monday to Friday from 08:00 to 18:00; Saturday from 09:00 to 13:00; not on public holidays'
    >>> in_words("22:00-07:00"), in_words("2027 Jul 10-2027 Jul 24")
    ('every day from 22:00 to 07:00 the next day', '10 July 2027 to 24 July 2027')
    >>> in_words("Sa 09:00-13:00 || off")
    'Saturday from 09:00 to 13:00; otherwise never'
    """
    choices = (_normal_form(text) or text).split(" || ")
    return "; otherwise ".join("; ".join(map(_rule_in_words, choice.split("; "))) for choice in choices)


def _rule_in_words(rule: str) -> str:
    if rule == "24/7 closed":
        return "never"
    if rule.endswith(" closed") and ", " not in rule:
        excluded = _rule_in_words(rule.removesuffix(" closed"))
        return excluded.replace("every day", "never", 1) if excluded.startswith("every") else f"not on {excluded}"
    rule = re.sub(r"(\w\w)\[(-?\d)]", lambda m: f"the {_PLACES.get(m[2], m[2])} {m[1]} of the month", rule)
    rule = re.sub(r"week(?=\d)", "week ", rule)
    rule = re.sub(r"^(?=\d\d:)", "every day ", rule.replace("24/7", "at all times"))
    rule = re.sub(r"(\d\d:\d\d)-(\d\d:\d\d)", lambda m: f"from {m[1]}-{m[2]}{' the next day' * (m[2] <= m[1])}", rule)
    rule = re.sub(
        rf"(?:(\d{{4}}) ?)?({'|'.join(_MONTH_NAMES)})(?: (\d\d?)\b)?",
        lambda m: " ".join(part for part in (m[3], _MONTH_NAMES[m[2]], m[1]) if part),
        rule,
    )
    names = _DAY_NAMES | {"PH": "public holidays", "easter": "Easter"}
    rule = re.sub(r"[A-Za-z]+", lambda word: names.get(word[0], word[0]), rule)
    return re.sub(r",(?! )", " and ", re.sub(r"(?<=\w)-(?=\w)", " to ", rule))
