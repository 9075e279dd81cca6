"""Finding a time zone from what people call it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from remembot_memory.records.errors import Refused
from remembot_memory.records.phrase import Phrase
from remembot_memory.records.zones import OFFSET
from remembot_memory.text.terms import terms

CITIES = """
Africa/Abidjan: yamoussoukro
Africa/Accra: kumasi
Africa/Algiers: oran
Africa/Cairo: alexandria, giza
Africa/Casablanca: rabat, marrakech, marrakesh, fez, tangier
Africa/Dar_es_Salaam: dodoma, zanzibar
Africa/Douala: yaounde
Africa/Johannesburg: cape town, durban, pretoria, joburg, sast
Africa/Lagos: abuja, kano, ibadan, port harcourt, wat
Africa/Nairobi: mombasa
America/Argentina/Buenos_Aires: rosario
America/Bogota: medellin, cali, barranquilla, cartagena
America/Chicago: houston, dallas, austin, san antonio, fort worth, minneapolis, st paul, st louis, kansas city
America/Chicago: nashville, memphis, new orleans, milwaukee, madison, omaha, oklahoma city, tulsa, des moines
America/Chicago: central, us central, cst, cdt, ct
America/Denver: salt lake city, albuquerque, boulder, colorado springs, el paso, mountain, us mountain, mst, mdt, mt
America/Edmonton: calgary
America/Guayaquil: quito
America/Halifax: atlantic
America/Lima: cusco, arequipa
America/Los_Angeles: la, san francisco, sf, bay area, silicon valley, seattle, portland, san diego, san jose, oakland
America/Los_Angeles: sacramento, fresno, las vegas, vegas, reno, spokane, west coast, pacific, us pacific, pst, pdt, pt
America/Mexico_City: cdmx, guadalajara, puebla, queretaro, oaxaca
America/New_York: nyc, new york city, brooklyn, manhattan, boston, philadelphia, philly, washington dc, dc, miami
America/New_York: atlanta, orlando, tampa, jacksonville, charlotte, raleigh, baltimore, pittsburgh, cleveland
America/New_York: columbus, cincinnati, buffalo, newark, richmond, east coast, eastern, us eastern, est, edt, et
America/Anchorage: akst, akdt
America/Phoenix: tucson
America/Puerto_Rico: san juan
America/Regina: saskatoon
America/Santiago: valparaiso
America/Sao_Paulo: rio, rio de janeiro, brasilia, belo horizonte, curitiba, porto alegre, florianopolis, salvador, brt
America/Toronto: ottawa, montreal, quebec city, mississauga
Asia/Almaty: astana
Asia/Bangkok: chiang mai, phuket, ict
Asia/Dhaka: chittagong
Asia/Dubai: abu dhabi, sharjah
Asia/Ho_Chi_Minh: hanoi, da nang, ho chi minh city
Asia/Hong_Kong: hk, hkt
Asia/Jakarta: surabaya, bandung, medan, yogyakarta, wib
Asia/Jerusalem: tel aviv, haifa
Asia/Karachi: lahore, islamabad, rawalpindi, faisalabad, peshawar, pkt
Asia/Kolkata: mumbai, bombay, delhi, new delhi, bangalore, bengaluru, hyderabad, chennai, pune, ahmedabad, jaipur
Asia/Kolkata: surat, lucknow, kanpur, nagpur, indore, kochi, noida, gurgaon, gurugram, chandigarh, goa, kerala, ist
Asia/Kuala_Lumpur: penang, johor bahru
Asia/Makassar: bali, denpasar
Asia/Manila: cebu, davao, quezon city, pht
Asia/Qatar: doha
Asia/Riyadh: jeddah, mecca, medina, dammam
Asia/Seoul: busan, incheon, daegu, kst
Asia/Shanghai: beijing, shenzhen, guangzhou, chengdu, chongqing, hangzhou, wuhan, nanjing, tianjin, xian, suzhou
Asia/Singapore: sgt
Asia/Taipei: kaohsiung, taichung
Asia/Tashkent: bukhara
Asia/Tehran: mashhad, isfahan, shiraz, tabriz
Asia/Tokyo: osaka, kyoto, yokohama, nagoya, sapporo, fukuoka, kobe, jst
Australia/Adelaide: acst, acdt
Australia/Brisbane: gold coast, cairns
Australia/Perth: awst
Australia/Sydney: canberra, aest, aedt
Europe/Amsterdam: rotterdam, the hague, utrecht, eindhoven
Europe/Athens: thessaloniki, eastern european, eet, eest
Europe/Berlin: munich, munchen, hamburg, frankfurt, cologne, koln, stuttgart, dusseldorf, leipzig, dresden, bremen
Europe/Berlin: hanover, hannover, nuremberg, bonn, central european, central europe, cet, cest
Europe/Brussels: antwerp, ghent, bruxelles
Europe/Bucharest: cluj
Europe/Copenhagen: aarhus
Europe/Dublin: cork, galway
Europe/Helsinki: tampere
Europe/Istanbul: ankara, izmir, antalya, bursa
Europe/Kyiv: kiev, kharkiv, lviv, odesa, odessa, dnipro, київ
Europe/Lisbon: porto, lisboa
Europe/London: manchester, birmingham, liverpool, leeds, sheffield, bristol, newcastle, nottingham, oxford, cambridge
Europe/London: brighton, edinburgh, glasgow, cardiff, belfast, british, british summer, bst
Europe/Madrid: barcelona, valencia, seville, sevilla, malaga, bilbao, zaragoza
Europe/Moscow: st petersburg, kazan, nizhny novgorod, sochi, msk
Europe/Oslo: bergen, trondheim
Europe/Paris: lyon, marseille, toulouse, bordeaux, lille, nantes, strasbourg
Europe/Prague: brno, praha
Europe/Rome: milan, milano, naples, turin, florence, venice, bologna, palermo, roma
Europe/Stockholm: gothenburg, malmo
Europe/Vienna: graz, salzburg
Europe/Warsaw: krakow, wroclaw, gdansk, poznan, lodz, warszawa
Europe/Zurich: geneva, bern, basel, lausanne
Pacific/Auckland: wellington, christchurch, nzst, nzdt
Pacific/Honolulu: hst
UTC: utc, gmt, zulu
"""
"""Cities and abbreviations by zone. An ambiguous abbreviation has the zone that most of its users mean."""
REGIONS = """
America/New_York: connecticut, delaware, maine, maryland, massachusetts, new hampshire, new jersey, north carolina
America/New_York: ohio, pennsylvania, rhode island, south carolina, vermont, virginia, west virginia, ny, nj
America/New_York America/Chicago: florida, indiana, kentucky, michigan, fl
America/Chicago: alabama, arkansas, illinois, iowa, kansas, louisiana, minnesota, mississippi, missouri, nebraska
America/Chicago: north dakota, oklahoma, wisconsin
America/Chicago America/Denver: texas, south dakota, tx
America/Chicago America/New_York: tennessee
America/Denver: colorado, idaho, montana, new mexico, utah, wyoming
America/Los_Angeles: california, nevada, oregon, washington state
America/Phoenix: arizona
America/Anchorage: alaska
Pacific/Honolulu: hawaii
America/Toronto: ontario, quebec
America/Vancouver: british columbia, bc
America/Edmonton: alberta
America/Winnipeg: manitoba
America/Regina: saskatchewan
America/Halifax: nova scotia, new brunswick
America/St_Johns: newfoundland
Australia/Sydney: new south wales, nsw
Australia/Brisbane: queensland
Australia/Perth: western australia
Australia/Adelaide: south australia
Australia/Hobart: tasmania
Asia/Shanghai: china
America/Santiago: chile
America/Guayaquil: ecuador
Europe/Kyiv: ukraine
Europe/Lisbon Atlantic/Azores Atlantic/Madeira: portugal
Europe/Madrid Atlantic/Canary: spain
Pacific/Auckland: new zealand, nz
Pacific/Port_Moresby: papua new guinea
"""
"""Regions by zone. Where a region has several zones, nearly everyone lives in the first."""
SHARED_NAMES = {
    "georgia": ("Asia/Tbilisi", "America/New_York"),
    "washington": ("America/New_York", "America/Los_Angeles"),
    "cordoba": ("America/Argentina/Cordoba", "Europe/Madrid"),
    "victoria": ("Australia/Melbourne", "America/Vancouver"),
}
COUNTRY_CODES = {
    **dict.fromkeys(("uk", "united kingdom", "britain", "great britain", "england", "scotland", "wales"), "GB"),
    **dict.fromkeys(("us", "usa", "america", "united states of america"), "US"),
    **{"northern ireland": "GB", "uae": "AE", "korea": "KR", "south korea": "KR", "north korea": "KP"},
    **{"holland": "NL", "czechia": "CZ", "turkiye": "TR", "ivory coast": "CI", "brasil": "BR"},
    **{"myanmar": "MM", "bosnia": "BA", "indian": "IN", "trinidad": "TT"},
}
_WIDEST_OFFSET_HOURS = 14
_LEAD_IN = re.compile(
    r"(?:(?:ok|okay|sure|oh|well|i ?m|i am|we ?re|we are|i live|we live|it ?s|it is|my (?:time ?)?zone is|time ?zone"
    r"|use|currently|based|living|located|in|near|from|on|the)\s+)+"
)
_TRAILING_WORDS = re.compile(r"(?:\s+(?:standard|daylight|time|zone|timezone|area|please|thanks|now))+$")
_LONGEST_NAME = 100
_ALIKE = 0.8


def find_zone(words: str, languages: Sequence[str] = ()) -> str:
    """The name to store for a city, country, abbreviation, IANA name or offset. The first call reads the disk.

    A place may be named in English, or in one of `languages`.
    """
    words = words.strip().replace("−", "-").replace("–", "-")[:_LONGEST_NAME]
    if exact := _iana_names().get(words.casefold().replace(" ", "_")):
        return exact
    offset = OFFSET.search(words)
    if offset and not _place(OFFSET.sub("", words)) and int(offset[2]) <= _WIDEST_OFFSET_HOURS:
        return f"UTC{offset[1]}{int(offset[2]):02}:{offset[3] or ('30' if offset[4] else '00')}"
    place = _place(words)
    zones = _zones_of(place) or _zones_within(place, listed="," in words)
    for language in languages:
        zones = zones or _zones_of(_english_names(language).get(_stems(words), ""))
    if len(zones) == 1:
        return zones[0]
    if zones:
        raise Refused(
            Phrase("That could be more than one time zone. Name a big city near you, or an offset such as UTC+2.")
        )
    close = get_close_matches(place, [*_cities(), *_regions(), *_countries()], n=1, cutoff=_ALIKE)
    if close:
        raise Refused(
            Phrase(
                "I don't know that time zone. Did you mean {name}? Try a big city near you, such as Berlin, or an "
                "offset such as UTC+2.",
                name=close[0].title(),
            )
        )
    raise Refused(
        Phrase("I don't know that time zone. Try a big city near you, such as Berlin, or an offset such as UTC+2.")
    )


def _key(name: str) -> str:
    """Normalise a name for look-up, so that "São Paulo" and "Sao_Paulo" are equal."""
    letters = unicodedata.normalize("NFKD", name.casefold().replace("ł", "l").replace("&", "and"))
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter) and letter not in ".'’")
    return re.sub(r"\bsaint\b", "st", " ".join(re.findall(r"[^\W_]+", bare)))


def _stems(name: str) -> str:
    """Like `_key`, without the endings that Russian gives a name: "Москва", "в Москве"."""
    key = _key(name)
    return key if key.isascii() else " ".join(terms(name.replace("-", " ")))


def _place(words: str) -> str:
    said = _key(words) + " "
    lead_in = _LEAD_IN.match(said)
    rest = said[lead_in.end() :] if lead_in and said.strip() not in _cities() else said
    return _TRAILING_WORDS.sub("", f" {rest.strip()}").strip()


def _zones_of(place: str) -> tuple[str, ...]:
    if place in SHARED_NAMES:
        return SHARED_NAMES[place]
    return _cities().get(place) or _regions().get(place, ())[:1] or _distinct(_countries().get(place, ()))


def _zones_within(place: str, *, listed: bool) -> tuple[str, ...]:
    """The zones for a city with its region, such as "Paris, Texas".

    Without a comma the city must be a known one, or any sentence that ends in a country would match.
    """
    words = place.split()
    for cut in range(1, len(words)):
        city, region = " ".join(words[:cut]), " ".join(words[cut:])
        around = SHARED_NAMES.get(region) or _regions().get(region) or _countries().get(region)
        if around and (listed or _zones_of(city)):
            offsets = set(map(_offsets, around))
            return tuple(zone for zone in _zones_of(city) if _offsets(zone) in offsets) or _zones_of(region)
    return ()


def _distinct(zones: tuple[str, ...]) -> tuple[str, ...]:
    """The first of each set of zones that keep the same time."""
    return tuple({_offsets(zone): zone for zone in reversed(zones)}.values())


def _offsets(zone: str) -> tuple[timedelta | None, ...]:
    """A zone's offsets in January and July."""
    year = datetime.now(UTC).year
    return tuple(datetime(year, month, 15, tzinfo=ZoneInfo(zone)).utcoffset() for month in (1, 7))


@cache
def _iana_names() -> dict[str, str]:
    """IANA names by lower case. Bare ones such as EST are left out: they lack the summer time that people mean."""
    return {name.casefold(): name for [name] in _rows("zones") if "/" in name}


@cache
def _cities() -> dict[str, tuple[str, ...]]:
    in_use = [row[2] for row in _rows("zoneinfo/zone.tab")]
    former = [name for name in _iana_names().values() if name.startswith(("Africa/", "America/", "Asia/", "Europe/"))]
    return {_key(zone.rpartition("/")[2]): (zone,) for zone in (*former, *in_use)} | _table(CITIES)


@cache
def _regions() -> dict[str, tuple[str, ...]]:
    return _table(REGIONS)


@cache
def _countries() -> dict[str, tuple[str, ...]]:
    zones = defaultdict(list)
    for code, _, zone, *_ in _rows("zoneinfo/zone.tab"):
        zones[code].append(zone)
    codes = {_key(name): code for code, name in _rows("zoneinfo/iso3166.tab")} | COUNTRY_CODES
    return {name: tuple(zones[code]) for name, code in codes.items()}


@cache
def _english_names(language: str) -> dict[str, str]:
    """The English for each country, and each city that a zone is named after, from the Unicode locale data."""
    from babel import Locale

    local = Locale.parse(language)
    countries = {local.territories.get(code, ""): name for code, name in _rows("zoneinfo/iso3166.tab")}
    cities = {names.get("city", ""): zone.rpartition("/")[2] for zone, names in local.time_zones.items()}
    return {_stems(name): _key(english) for name, english in (countries | cities).items() if _stems(name)}


def _table(table: str) -> dict[str, tuple[str, ...]]:
    lines = (line.split(":") for line in table.strip().splitlines())
    return {_key(name): tuple(zones.split()) for zones, names in lines for name in names.split(",")}


def _rows(path: str) -> Iterator[list[str]]:
    lines = files("tzdata").joinpath(path).read_text(encoding="utf-8").splitlines()
    return (line.split("\t") for line in lines if line and not line.startswith("#"))
