import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remembot_memory.text.redaction import redact


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Secrets are put together at run time, so that scanners find none in the repository."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def with_check_digit(digits):
    total = sum(sum(divmod(int(digit) * (2 - place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return digits + str(-total % 10)


def grouped(digits, gap):
    return gap.join(digits[start : start + 4] for start in range(0, len(digits), 4))


def key_line(edge):
    return f"-----{edge} RSA PRIVATE " + "KEY-----"


HEX = "0123456789abcdef"
VISA = with_check_digit("453201511283036")
SECRETS = [
    ("API key", "sk-" + noise(48)),
    ("API key", "sk-" + noise(32, HEX)),
    ("API key", "sk-proj-" + noise(40) + "_" + noise(60)),
    ("API key", "sk-ant-api03-" + noise(95)),
    ("API key", "sk-or-v1-" + noise(64, HEX)),
    ("API key", "sk_live_" + noise(24)),
    ("API key", "hf_" + noise(34, string.ascii_letters)),
    ("cloud key", "AKIA" + noise(16, string.ascii_uppercase)),
    ("cloud key", "AIza" + noise(35)),
    ("cloud key", "LTAI" + noise(20)),
    ("GitHub token", "ghp_" + noise(36)),
    ("GitHub token", "github_pat_" + noise(22) + "_" + noise(59)),
    ("Slack token", "xoxb-" + noise(12, string.digits) + "-" + noise(24)),
    ("Discord token", "M" + noise(25) + "." + noise(6) + "." + noise(38)),
    ("Telegram token", noise(10, string.digits) + ":AA" + noise(33)),
    ("login token", "eyJ" + noise(30) + ".eyJ" + noise(60) + "." + noise(43)),
    ("private key", f"{key_line('BEGIN')}\n{noise(64)}\n{noise(10)}==\n{key_line('END')}"),
    ("private key", f"{key_line('BEGIN')}\n{noise(64)}\n{noise(63)}"),
    ("card number", VISA),
    ("card number", grouped(VISA, " ")),
    ("card number", grouped(VISA, "-")),
    ("card number", with_check_digit("37144963539843")),
    ("card number", VISA.translate(str.maketrans(string.digits, "۰۱۲۳۴۵۶۷۸۹"))),
]


@pytest.mark.parametrize("frame", ["{}", "use {} for now", "here: `{}`.", "这个{}给你"])
@pytest.mark.parametrize(("kind", "secret"), SECRETS, ids=[kind for kind, _ in SECRETS])
def test_a_secret_known_by_its_shape_is_replaced_and_the_words_around_it_stay(kind, secret, frame):
    redacted = redact(frame.format(secret))
    assert redacted.text == frame.format(f"[removed: {kind}]")
    assert redacted.kinds == (kind,)


@pytest.mark.parametrize(
    ("frame", "secret", "kind"),
    [
        ("my password is {}", "hunter2", "password"),
        ("My password is {}.", "swordfish", "password"),
        ("my password is {} and I live in Oslo", "swordfish", "password"),
        ("my password's {}", "Tr0ub4dor&3!", "password"),
        ("the wifi password is {}, don't share it", "sunshine", "password"),
        ("my password for the lab server is {} these days", "p@ss.w0rd", "password"),
        ('my password is "{}" by the way', "correct horse battery staple", "password"),
        ("my passphrase is {}", "correct horse battery staple", "password"),
        ("my password is {}.", "correct horse battery staple", "password"),
        ("my password is {} remember it", "swordfish", "password"),
        ("the wifi password is {} 🎣", "Fishing", "password"),
        ("my password is ||{}||", "open sesame", "password"),
        ("my password is:\n{}", "123456", "password"),
        ("I changed my password to {}", "hunter2", "password"),
        ("log in as ana with password {} please", "hunter2", "password"),
        ("**Password:** {}", "hunter2", "password"),
        ("DB_PASSWORD={}", "hunter2", "password"),
        ('{{"password": "{}", "user": "ana"}}', "hunter2", "password"),
        ("Mein Passwort ist {}", "geheim99", "password"),
        ("mi contraseña es {}", "gato1234", "password"),
        ("мой пароль: {}", "qwerty12", "password"),
        ("我的密码是{}。", "abc12345", "password"),
        ("my PIN is {}", "4821", "PIN"),
        ("postgresql://ana:{}@db.example.org:5432/lab", "s3cr@t", "connection string"),
        ("redis://:{}@localhost", "swordfish", "connection string"),
        ("aws_secret_access_key = {}", noise(19) + "/" + noise(20), "API key"),
        ("my api key is {}.", noise(32, HEX), "API key"),
        ("AccountName=lab;AccountKey={};", noise(86) + "==", "API key"),
        ("https://example.org/feed?access_token={}&page=2", noise(30), "API key"),
        ("Authorization: Bearer {}", noise(40), "login token"),
        ("https://api.telegram.org/bot{}/getMe", "123456789" + ":AA" + noise(33), "Telegram token"),
        ("https://discord.com/api/webhooks/123456789012345678/{}", noise(68), "Discord token"),
        ("order 2024 {} 12/28", grouped(VISA, " "), "card number"),
    ],
)
def test_a_secret_known_by_its_setting_is_replaced(frame, secret, kind):
    assert redact(frame.format(secret)).text == frame.format(f"[removed: {kind}]")


@pytest.mark.parametrize(
    "text",
    [
        "my password is too weak",
        "My password is weak.",
        "my password is expired",
        "my password is not working, and the password was changed.",
        "my password is 12 characters long",
        "the password is case-sensitive",
        "my password is in the vault",
        "my passphrase is too long to type every day",
        "I forgot my password",
        "my password was hacked!",
        "my password is stored inside some vault",
        "my password is way too short for that site",
        "PWD=/home/ana",
        "what is my password? Which password manager is best?",
        "Forgot password: click the link below",
        "I need to change my password to something stronger",
        "password = os.environ['DB_PASSWORD']",
        "password = getpass()",
        "def login(password: str) -> None:",
        "if password == other:",
        "postgresql://user:password@localhost/db and postgresql://ana:${PASSWORD}@localhost",
        "OPENAI_API_KEY=your-api-key-goes-here",
        "the secret is patience, and the token is non-transferable",
        "A PEM file starts with " + key_line("BEGIN") + " and goes on",
        "call +49 151 2345 6789 or +4915123456789012 or (415) 555-0132",
        "<@" + with_check_digit("41234567890123456") + "> in " + with_check_digit("123456789012345678"),
        "at " + with_check_digit("176663470612") + " or " + with_check_digit("176663470612345"),
        "on " + with_check_digit("2026122503514"),
        "ISBN " + with_check_digit("978030640615") + ", 978-0-306-40615-7",
        "pi-ish 0." + VISA,
        "the years 2021 2022 2023 2024",
        "commit " + noise(40, HEX) + " sha256:" + noise(64, HEX),
        "123e4567-e89b-12d3-a456-426614174000",
        "https://example.org:8080/a/@ana?id=" + VISA + "&q=task-management-for-small-teams#top",
        "https://example.org/sk-telecom-announces-quarterly-results-2026",
        "git@github.com:ana/lab.git and ssh://git@example.org:22/lab",
        "ssh-ed25519 AAAAC3" + noise(62),
        "من می\u200cخواهم کتاب\u200cها را بخوانم",
        "👨\u200d👩\u200d👧 🏳\ufe0f\u200d🌈",
        "",
    ],
)
def test_ordinary_text_passes_untouched(text):
    redacted = redact(text)
    assert (redacted.text, redacted.kinds) == (text, ())


def test_each_kind_is_named_once():
    redacted = redact(f"sk-{noise(40)} sk-{noise(41)} and my password is hunter2")
    assert redacted.kinds == ("API key", "password")


FRAGMENTS = [secret for _, secret in SECRETS] + [
    *["my password is ", "password", "token=", "pin: ", "hunter2", "weak", "x://a:", "@b", "Bearer ", "1234"],
    *["[removed: password]", "[removed: API key]", " ", "\n", '"', "'", ":", ".", " is ", " for "],
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join))
def test_redacting_again_finds_nothing(text):
    once = redact(text).text
    again = redact(once)
    assert (again.text, again.kinds) == (once, ())


@pytest.mark.parametrize(
    "unit", ["a", "1", " ", "sk-", "eyJ-", "://a:", "password is ", "token=", "1111 ", key_line("BEGIN"), "M-"]
)
def test_a_secret_is_found_after_a_long_hostile_run(unit):
    run = unit * (20_000 // len(unit))
    assert redact(f"{run}. Use ghp_{noise(36)}").text.endswith(". Use [removed: GitHub token]")


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("my pasword is hunter2", "my pasword is [removed: password]"),
        ("my ssn is 123-45-6789", "my ssn is [removed: ID number]"),
        ("use rmb" + "0f" * 24, "use [removed: Remembot key]"),
    ],
)
def test_a_misspelt_password_an_id_number_and_our_own_keys_go_too(said, kept):
    assert redact(said).text == kept
