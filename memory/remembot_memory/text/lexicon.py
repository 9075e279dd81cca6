"""Word lists for the English rules: people, animals, places and first names."""

import re
from importlib.resources import files

from remembot_memory.text.dates import MONTHS, WEEKDAYS
from remembot_memory.text.words import FUNCTION_WORDS, NUMBER_WORDS, either, is_english, word_set

PEOPLE = word_set("""
    wife husband partner spouse girlfriend boyfriend fiance fiancee fiancé fiancée ex mother mum mom father dad parent
    daughter son child kid baby twin sister brother sibling aunt uncle cousin niece nephew grandmother grandma
    grandfather grandpa granddaughter grandson friend neighbour neighbor roommate flatmate housemate landlord landlady
    colleague coworker teammate cofounder boss manager supervisor advisor mentor client intern student teacher tutor
    coach doctor gp dentist therapist vet lawyer accountant
""")
RELATIVES = word_set("""
    wife girlfriend mother mum mom daughter sister aunt niece grandmother grandma granddaughter partner cousin
    husband boyfriend father dad son brother uncle nephew grandfather grandpa grandson
""")
PETS = word_set("""
    pet dog puppy cat kitten rabbit bunny hamster parrot budgie bird horse pony tortoise turtle snake gecko goldfish
    ferret beagle labrador retriever poodle terrier collie greyhound spaniel husky
""")
OCCUPATIONS = word_set("""
    nurse doctor teacher engineer developer programmer designer lawyer accountant student researcher scientist analyst
    manager chef cook baker driver writer journalist architect consultant electrician plumber carpenter pharmacist
    dentist midwife librarian photographer translator professor therapist mechanic pilot paramedic barista
""")
# Written with a capital, but not names.
PEOPLES_AND_TONGUES = word_set("""
    english british irish scottish welsh american canadian australian german french spanish italian portuguese dutch
    swedish danish norwegian finnish swiss greek russian ukrainian polish turkish chinese japanese korean vietnamese
    thai indian hindi arabic persian mexican brazilian nigerian catholic christian muslim jewish hindu buddhist
""")
ORGANISATIONS = word_set("google microsoft apple amazon meta netflix spotify ibm intel siemens bosch uber openai nhs")
CAR_MAKES = word_set("""
    audi bmw byd chevy citroen fiat ford honda hyundai jeep kia lexus mazda mercedes nissan opel peugeot porsche renault
    skoda subaru tesla toyota volkswagen volvo vw
""")
_RIVALS = """
    postgres sqlite mysql mariadb mongodb dynamodb cassandra firestore duckdb supabase firebase oracle
    redis memcached valkey
    kafka rabbitmq sqs nats celery rq
    react vue svelte angular htmx
    django flask fastapi rails express laravel
    python rust go java kotlin typescript javascript ruby swift php c# c++ elixir scala
    aws azure gcp heroku hetzner vercel netlify cloudflare digitalocean fly.io render
    github gitlab bitbucket codeberg
    jenkins circleci travis
    jira linear trello asana
    slack discord teams telegram signal whatsapp
    notion obsidian evernote confluence
    vim neovim emacs vscode pycharm intellij zed cursor
    linux windows macos mac ubuntu debian fedora arch nixos
    android iphone ios
    firefox chrome safari
    npm yarn pnpm bun
    pip poetry uv conda
    pytest unittest jest vitest
    webpack vite esbuild
    docker podman kubernetes
    terraform pulumi ansible
    stripe paypal adyen
    sendgrid mailgun postmark resend ses
    rest graphql grpc
    figma sketch
    gmail outlook fastmail
"""
TOOL_FAMILY = {tool: family for family, line in enumerate(_RIVALS.splitlines()) for tool in line.split()}
GIVEN_NAMES = word_set("""
    aaron abby adam ahmed aisha alan alex alexander ali alice alicia amanda amelia amir amit amy ana andre andrea andrew
    andy angela anita ann anna anne anthony antonio arjun arthur ashley ava barbara becky bella ben beth bob brandon
    brian bruno carl carla carlos carmen caroline catherine charles charlie charlotte chen chloe chris christina claire
    clara craig dan dana daniel danny dave david deepak diana diego dmitri dylan eddie edward elena eli elizabeth ella
    ellen ellie emily emma eric erik erin ethan eva evan fatima felix fiona fred gabriel gary george greg hana hanna
    hannah hans harry hassan helen henry hugo ian ines irina isaac isabel isabella ivan jacob jake james jamie jane
    janet jason javier jeff jen jennifer jenny jeremy jess jessica jill jim jo joe john jon jonas jonathan jorge jose
    joseph josh juan julia julian julie justin kai karen karl kate katie keith kelly ken kevin kim kyle lara lars laura
    lauren lea leah lee lena leo leon liam linda lisa liz lola louis louise luca lucas lucia lucy luis lukas luke luna
    maggie marco marcus maria marie mario marta martin mary matt matthew maya megan mei melissa mia michael michelle
    miguel mike milo mohammed molly monica muhammad nadia naomi natalie natasha nathan neil nicole nina noah nora olga
    oliver olivia omar oscar owen pablo patrick paul paula pedro pete peter phil pierre priya rachel rahul raj ravi
    rebecca rex richard rick robert rosa ruth ryan sally sam samantha samuel sandra sara sarah scott sean sergei simon
    sofia sophia sophie stefan stephanie stephen steve steven susan tara ted theo thomas tim tina toby todd tom tony
    tyler vanessa vera victor vincent wei wendy william yuki yusuf zach zara zoe
""")
_ALSO_NAMES = word_set("""
    amber bill buddy daisy dawn dean drew faith frank ginger grace grant hazel holly hope iris ivy jack joy lily
    mark max nick olive pat penny pepper poppy ray rob robin rose ruby sue violet
""")
# What follows "I live in", "I work at", "my dog" or "is called" when it is not a name.
_COMMON_WORDS = word_set("""
    fear hope denial peace sin pain hell chaos luxury poverty dread terror constant total harmony silence shame debt
    bed town class school work home night nights noon midnight day days weekend weekends summer winter spring autumn
    time times pace speed full top least best fun money free nothing peanuts sweatpants pajamas pyjamas hoodies jeans
    food bowl hair toy walker sitter door flap litter tree insurance photo problem situation stuff name account
    today tomorrow tonight yesterday always never often sometimes already even almost kinda maybe now back away first
    sick ill late early old new little big next last right wrong fine good bad ok okay him them twice hours ages bursts
""")
_EVERYDAY = FUNCTION_WORDS.union(
    _ALSO_NAMES, _COMMON_WORDS, PEOPLE, PETS, OCCUPATIONS, PEOPLES_AND_TONGUES, WEEKDAYS, MONTHS, NUMBER_WORDS
)
_VERB_OR_ADVERB = re.compile(r"\w+(?:ly|ed|ing|s)|said|thought|think|say|knew|felt|found|got|went|took|made|left|lost")
_WORD = r"(?P<name>[^\W\d_]{2,})(?![\w@/-]|\.\w|'[^s])"
_ROLE = "(?:" + "|".join(sorted(PEOPLE | PETS)) + ")"
_HOUSEHOLD = "(?:" + "|".join(sorted(RELATIVES | {"friend", "boss", "colleague", "neighbour", "dog", "cat"})) + ")"
_VERB = either("is, has, was, lives, works, loves, likes, hates, needs, turned")
# Nearly any word is a name in these places.
_INTRODUCED = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:(?:{_ROLE}s?,?|is|are|'s|i'?m|am) (?:called|named)|name(?: is|'s)) {_WORD}",
        rf"\b(?:my|our) {_HOUSEHOLD} {_WORD}(?= {_VERB}\b)",
    )
)
# These places need a known name, which may also be a word: "my boss is mark", but "my boss is strict".
_EXPECTED = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?:{_ROLE} is|^i'?m|^i am|call me|reports? to|married to|up with) {_WORD}\W*$",
        rf"\b(?:{_HOUSEHOLD}s?|kids|children|twins)[,:]? {_WORD}",
        rf"\b(?:{_HOUSEHOLD}s|kids|children|twins)[,:]? (?:called |named )?(?:\w+, ){{0,12}}\w+,? and {_WORD}",
        rf"^{_WORD} and i\b",
    )
)
_LOCATED = re.compile(
    r"(?i)\b(?:(?:lives?|living|based|born|grew up) in|moved to|i'?m from|i am from|work(?:s|ing)? (?:at|for)) "
    r"(?=(?P<two>(?P<one>\w+)(?: \w+)?))"
)


def _tz_table(name: str) -> list[list[str]]:
    lines = files("tzdata").joinpath("zoneinfo", name).read_text(encoding="utf-8").lower().splitlines()
    return [line.split("\t") for line in lines if line and not line.startswith("#")]


def _names(table: str) -> frozenset[str]:
    return frozenset(name.replace("_", " ") for name in table.split())


_COUNTRY_BY_CODE = {row[0]: row[1].partition(" (")[0] for row in _tz_table("iso3166.tab")}

COUNTRY_OF = {row[2].rpartition("/")[2].replace("_", " "): _COUNTRY_BY_CODE[row[0]] for row in _tz_table("zone.tab")}
"""The country of each city that a time zone is named after."""

COUNTRY_NAMES = frozenset(_COUNTRY_BY_CODE.values())

COUNTRIES = COUNTRY_NAMES | _names("uk us usa america united_kingdom england scotland wales holland czechia uae")

REGIONS = _names("""
    europe asia africa scandinavia california texas florida oregon colorado ohio michigan illinois massachusetts
    virginia arizona utah new_jersey pennsylvania ontario quebec alberta bavaria catalonia tuscany yorkshire cornwall
    queensland
""")

DISTRICTS = _names("""
    brooklyn manhattan queens bronx harlem kreuzberg neukölln mitte friedrichshain hackney camden brixton islington
    montmartre shibuya shinjuku alfama hollywood
""")

CITIES = frozenset(COUNTRY_OF) | _names("""
    munich hamburg cologne frankfurt leipzig stuttgart dresden porto barcelona valencia seville milan turin naples
    florence lyon marseille bordeaux geneva basel rotterdam utrecht antwerp ghent krakow gothenburg bergen manchester
    birmingham leeds bristol liverpool glasgow edinburgh cardiff belfast oxford cambridge cork boston seattle austin
    portland houston dallas miami atlanta philadelphia san_francisco san_diego montreal ottawa calgary delhi mumbai
    bangalore pune chennai beijing shenzhen osaka kyoto hanoi wellington cape_town tel_aviv rio
    guangzhou hangzhou chengdu nanjing wuhan kazan
""")

PLACES = COUNTRIES | REGIONS | CITIES | DISTRICTS


def uncapitalised_names(text: str) -> list[str]:
    """The names in a text that are written in lower case, in order."""
    if not is_english(text):
        return []
    found = {word for word in re.findall(r"(?<![\w@./-])\w+(?![\w@/-]|\.\w)", text) if word in GIVEN_NAMES}
    for pattern in _INTRODUCED:
        found.update(match["name"] for match in pattern.finditer(text) if _could_name_someone(match["name"]))
    for pattern in _EXPECTED:
        found.update(match["name"] for match in pattern.finditer(text) if match["name"] in _ALSO_NAMES)
    for match in _LOCATED.finditer(text):
        found.update([name for name in match.group("two", "one") if name in PLACES or name in ORGANISATIONS][:1])
    return sorted(filter(str.islower, found), key=lambda name: (text.find(name), name))


def is_everyday(word: str) -> bool:
    """Whether a word is more likely an ordinary word than a name."""
    return word.lower() in _EVERYDAY


def _could_name_someone(word: str) -> bool:
    return word in _ALSO_NAMES or not (is_everyday(word) or _VERB_OR_ADVERB.fullmatch(word))
