"""The words that may be said for a number, a sign or an abbreviation. The likeliest come first.

A new abbreviation goes into `_ABBREVIATIONS`, and a new form of number into `_FORMS`.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice, product

from icu4py.messageformat import MessageFormat

MOST_READINGS = 16
_LONGEST = 60  # characters
_MOST_DIGITS = 15  # a longer number is read digit by digit


def _table(text: str) -> dict[str, list[str]]:
    rows = (row.strip().rpartition("=") for row in text.split(";"))
    return {short: long.split("|") for short, _, long in rows}


_MONTHS = _table("""
    jan=january; feb=february; mar=march; apr=april; may=may; jun=june; jul=july; aug=august;
    sep=september; oct=october; nov=november; dec=december
""")
_ABBREVIATIONS = _MONTHS | _table("""
    mr=mister; mrs=missus; dr=doctor|drive; prof=professor; st=saint|street; mt=mount; jr=junior;
    sr=senior|sister; rev=reverend; gen=general; col=colonel; capt=captain; lt=lieutenant;
    sgt=sergeant; gov=governor; sen=senator; rep=representative; pres=president; hon=honorable;
    ave=avenue; rd=road; blvd=boulevard; hwy=highway; apt=apartment; dept=department;
    univ=university; co=company|county; corp=corporation; inc=incorporated; ltd=limited;
    bros=brothers; govt=government; etc=et cetera; vs=versus; approx=approximately; vol=volume;
    fig=figure; ch=chapter; pp=pages; tel=telephone; sq=square; sept=september; mon=monday;
    tue=tuesday; tues=tuesday; thu=thursday; thurs=thursday; fri=friday;
    e.g.=e. g.|for example; i.e.=i. e.|that is;
    km=kilometers|kilometer|k.; cm=centimeters|centimeter;
    mm=millimeters|millimeter; kg=kilograms|kilogram|kilos; mg=milligrams|milligram;
    ml=milliliters|milliliter; lb=pounds|pound; lbs=pounds; oz=ounces|ounce; ft=feet|foot|fort;
    mph=miles per hour|miles an hour; kph=kilometers per hour; hr=hour|hours; hrs=hours;
    min=minutes|minute; sec=seconds|second; hz=hertz; gb=gigabytes|gigabyte; mb=megabytes|megabyte
""")
_UNITS = _table("""
    m=m.|meters|million; k=k.|thousand; bn=billion; g=g.|grams; h=h.|hours; s=s.|seconds;
    p=p.|pence; x=x.|times|by; c=c.|celsius; f=f.|fahrenheit; am=a. m.; pm=p. m.
""")
_MONEY = _table("$=dollar|cent; £=pound|pence; €=euro|cent; ¥=yen|; ₹=rupee|")
_SIGNS = _table("""
    &=and; %=percent; +=plus; ==equals|is; @=at; °=degrees|degree; ×=times|by; ÷=divided by;
    ±=plus or minus; §=section; <=less than; >=greater than; ~=about; ¢=cents; #=number|;
    $=dollars|dollar; £=pounds|pound; €=euros|euro; ¥=yen; −=minus|negative; /=|slash|per;
    -=|to|dash; –=to|; :=|to; .=|point|dot; ,=; '=
""")
_ROMAN_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = {"x" * (n // 10) + _ROMAN_ONES[n % 10]: n for n in range(2, 40) if n not in (5, 10)}
_SCALES = ("thousand", "million", "billion", "trillion")
_WHOLE = r"(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]+)"
_AMOUNT = rf"{_WHOLE}(?:\.[0-9]+)?"
_CURRENCY = f"[{''.join(_MONEY)}]"

# The names that ICU has for the forms of a number in any language. It passes over those it lacks.
_RULES = """numbering numbering-year cardinal-masculine cardinal-feminine cardinal-neuter
    ordinal ordinal-masculine ordinal-feminine ordinal-neuter ordinal-n ordinal-r"""

# Those that ICU spells numbers in. For any other it would use the computer's own language.
_LANGUAGES = """af am ar az be bg bs ca chr cs cy da de el eo es et fa fi fo fr ga he hi hr hu hy id
    is it ja ka kk kl ko ky lb lt lv mk ms mt my nb ne nl pl pt qu ro ru sk sl sq sr sv sw ta th tr
    uk vi yue zh"""


@cache
def _speller(rule: str, language: str) -> MessageFormat:
    return MessageFormat(f"{{n,spellout,%spellout-{rule}}}", language)


def _spelled(number: int | str, rule: str = "numbering", language: str = "en") -> str:
    return re.sub("[\u00ad\u200b]", " ", _speller(rule, language).format({"n": int(number)}))


def in_language(word: str, language: str) -> list[str]:
    """A whole number as a cardinal, a year and an ordinal, if ICU knows the language."""
    if not (word.isdecimal() and len(word) <= _MOST_DIGITS and language in _LANGUAGES.split()):
        return []
    return list(dict.fromkeys(_spelled(word, rule, language) for rule in _RULES.split()))


def readings(word: str) -> list[str]:
    """In English, for a word in folded case. A letter's name is the letter with a full stop."""
    word = re.sub("(?<=[0-9])(?=[¼-¾⅐-⅞])", "&", word)
    word = unicodedata.normalize("NFKC", word).replace("\u2044", "/")
    if listed := _ABBREVIATIONS.get(word) or _ABBREVIATIONS.get(word.removesuffix(".")):
        return listed
    if number := _ROMAN.get(word):
        return [_spelled(number), *_either(["the", ""], [_spelled(number, "ordinal")])]
    if len(word) > _LONGEST or not (re.search("[0-9$£€¥°+=]", word) or word in _SIGNS):
        return []
    found = (each.replace("-", " ") for each in _read(word) if each)
    return list(dict.fromkeys(found))[:MOST_READINGS]


def in_context(before: str, word: str, after: str, capitals: bool) -> list[str]:
    """Further readings that the neighbours or the capitals of a written word suggest."""
    if capitals and (initials := re.fullmatch("([A-Z]{2,6})('?s)?", word)):
        letters = spelled_out(initials[1].lower())
        return [letters.removesuffix(".") + "'s" if initials[2] else letters]
    if word.lower() in _SCALES and re.match(_CURRENCY, before):  # $5 million
        return [f"{word.lower()} {name}" for name in _plural_or_not(_MONEY[before[0]][0])]
    return ["number"] if word.lower() == "no" and after[:1].isdigit() else []


def spelled_out(letters: str) -> str:
    return " ".join(f"{letter}." for letter in letters)


def _either(*parts: Iterable[str]) -> list[str]:
    """Each way to say the parts one after the other. Where there are many, each part varies."""
    choices = list(map(list, parts))
    places = islice(product(*(range(len(each)) for each in choices)), MOST_READINGS**2)
    return [
        " ".join(filter(None, (each[n] for each, n in zip(choices, place, strict=True))))
        for place in sorted(places, key=sum)[:MOST_READINGS]
    ]


def _read(word: str) -> list[str]:
    matches = ((re.fullmatch(pattern, word), read) for pattern, read in _FORMS.items())
    if found := [each for match, read in matches if match for each in read(*match.groups(""))]:
        return found
    pieces = re.findall(rf"[0-9]+:[0-9]{{2}}(?![0-9])|{_AMOUNT}|[a-z]+|.", word)
    if pieces == [word]:
        return _SIGNS.get(word, []) or _letters(word)
    return _either(*(_cardinal(p) + _in_pairs(p) if p.isdecimal() else _read(p) for p in pieces))


def _letters(word: str) -> list[str]:
    if not word.isalpha():
        return _either(*map(_cardinal, word.split(":"))) if ":" in word else []
    said = _UNITS.get(word) or _ABBREVIATIONS.get(word)
    return said or ([word] if len(word) > 3 else [spelled_out(word), word])


def _digits(digits: str) -> list[str]:
    said = " ".join(map(_spelled, digits.replace(",", "")))
    return list(dict.fromkeys([said, said.replace("zero", "oh")]))


def _cardinal(whole: str) -> list[str]:
    digits = whole.replace(",", "")
    if not digits.isdecimal():
        return []
    if len(digits) > _MOST_DIGITS or digits.startswith("0"):
        return _digits(digits)
    said = [_spelled(digits), _spelled(digits, "cardinal-verbose").replace(",", "")]
    said += [re.sub("^one ", "a ", each) for each in said]
    if len(digits) == 4 and digits.endswith("00"):
        said.append(_spelled(digits, "numbering-year"))
    return list(dict.fromkeys(said))


def _in_pairs(digits: str) -> list[str]:
    """As in `room 305`, `twenty oh five` and a telephone number."""
    paired = len(digits) in (3, 4) and not digits.endswith("00")
    pairs = _either(_cardinal(digits[:-2]), _cardinal(digits[-2:])[-1:]) if paired else []
    return pairs + (_digits(digits) if len(digits) > 1 else [])


def _whole(whole: str) -> list[str]:
    if "," in whole or len(whole) > _MOST_DIGITS:
        return _cardinal(whole)
    year = [_spelled(whole, "numbering-year")] if 1100 <= int(whole) < 2100 else []
    day = _either(["", "the"], _ordinal(whole)[:1]) if 1 <= int(whole) <= 31 else []
    return year + _cardinal(whole) + _in_pairs(whole) + day


def _ordinal(whole: str) -> list[str]:
    digits = whole.replace(",", "")[:_MOST_DIGITS]
    said = [_spelled(digits, rule) for rule in ("ordinal", "ordinal-verbose")]
    return [*said, *(each.removeprefix("one ") for each in said), f"the {said[0]}"]


def _decimal(whole: str, fraction: str) -> list[str]:
    before = _cardinal(whole) if whole.strip("0") else ["zero", "", "oh"]
    after = _digits(fraction) + (_cardinal(fraction) if len(fraction) == 2 else [])
    return _either(before, ["point"], after)


def _plural(words: str) -> str:
    if words.endswith(("yen", "pence")):
        return words
    return re.sub("y$", "ie", words) + ("es" if words.endswith("x") else "s")


def _plural_or_not(name: str, count: str = "") -> list[str]:
    """`A five dollar bill` has no plural."""
    return [name] if count.lstrip("0") == "1" else [_plural(name), name]


def _money(sign: str, amount: str, scale: str) -> list[str]:
    (unit, coin), (whole, _, cents) = _MONEY[sign], amount.partition(".")
    if scale:
        name = next(each for each in _SCALES if each.startswith(scale[0].replace("k", "t")))
        return _either(_read(amount)[:1], [name], [*_plural_or_not(unit), ""])
    if len(cents) != 2 or not coin:
        number = _decimal(whole, cents) if cents else _cardinal(whole)
        return _either(number + ["a"] * (amount == "1"), [*_plural_or_not(unit, amount), ""])
    if cents == "00":
        return _money(sign, whole, "")
    large = _either(_cardinal(whole), _plural_or_not(unit, whole)[:1])
    small = _either([_spelled(cents)], _plural_or_not(coin, cents)[:1])
    full = _either(large, ["and", ""], small) if whole.strip("0") else small
    short = _either([*_cardinal(whole), *large], _cardinal(cents)[-1:])
    return full + short + _either(_decimal(whole, cents)[:2], ["", _plural(unit)])


def _time(hours: str, minutes: str) -> list[str]:
    hour, following = (_spelled((int(hours) + n - 1) % 12 + 1) for n in (0, 1))
    written = dict.fromkeys([_spelled(hours), hour])
    if minutes == "00":
        return _either(written, ["o'clock", "", "hundred"])
    late, share = int(minutes) > 30, {15: "quarter", 30: "half"}
    count = 60 - int(minutes) if late else int(minutes)
    colloquial = (
        f"{share.get(count, _spelled(count))} {f'to {following}' if late else f'past {hour}'}"
    )
    return [*_either(written, _cardinal(minutes)[-1:]), colloquial]


def _fraction(above: str, below: str) -> list[str]:
    name = {"2": "half", "4": "quarter"}.get(below, _spelled(below, "ordinal"))
    name = name if above == "1" else _plural(name).replace("halfs", "halves")
    said = _either(_cardinal(above)[:1] + ["a", ""] * (above == "1"), [name])
    return said + _either(_cardinal(above)[:1], ["", "over", "out of"], _cardinal(below)[:1])


def _range(first: str, last: str) -> list[str]:
    """Or a score, or a telephone number."""
    said = _either(_read(first)[:2], ["to", ""], _read(last)[:2])
    return said + _digits((first + last).replace(".", ""))


def _date(first: str, second: str, year: str) -> list[str]:
    said, months = list[str](), list(_MONTHS.values())
    if 1 <= int(first) <= 12:
        said += _either(months[int(first) - 1], _ordinal(second)[:1], _whole(year)[:2])
    if 1 <= int(second) <= 12:
        day = _either(["the", ""], _ordinal(first)[:1], ["of"])
        said += _either(day, months[int(second) - 1], _whole(year)[:2])
    return said + _either([_spelled(first)], [_spelled(second)], _whole(year)[:2])


_FORMS: dict[str, Callable[..., list[str]]] = {
    f"({_WHOLE})": _whole,
    f"({_WHOLE})(?:st|nd|rd|th)": _ordinal,
    rf"({_WHOLE})?\.([0-9]+)": _decimal,
    "'?([0-9]{1,4})'?s": lambda whole: [*map(_plural, _whole(whole)[:2])],
    f"({_CURRENCY})({_AMOUNT})(k|m|bn?)?": _money,
    f"({_AMOUNT})({_CURRENCY})": lambda amount, sign: _money(sign, amount, ""),
    "([01]?[0-9]|2[0-4])[:.]([0-5][0-9])": _time,
    "([0-9]{1,3})/([0-9]{1,3})": _fraction,
    "([0-9]{1,2})/([0-9]{1,2})/([0-9]{2,4})": _date,
    "-(.+)": lambda rest: _either(["minus", "negative", ""], _cardinal(rest) or _read(rest)),
    f"({_AMOUNT})[-–]({_AMOUNT})": _range,
    "([0-9]+)&([0-9]+/[0-9]+)": lambda a, b: _either(_cardinal(a), ["and"], _read(b)[:2]),
}
