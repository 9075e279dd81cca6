"""Secrets as people say and paste them. The forms that give a secret away by themselves are in test_redaction.py."""

import base64
import random
import tomllib
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mnemonic import Mnemonic

from remembot_memory.text.redaction import redact

FITTED = tomllib.loads((Path(__file__).parents[3] / "benchmarks/secrets-tuning.toml").read_text(encoding="utf-8"))
SECRETS = [case for case in FITTED["secret"] if not case.get("known_mistake")]
HARMLESS = [case["text"] for case in FITTED["harmless"] if not case.get("known_mistake")]
SEED = "ripple anchor velvet ozone kitten harvest marble tunnel oyster glove pigeon drift"


def test_every_secret_of_the_fitted_set_is_removed():
    assert len(SECRETS) >= 0.95 * len(FITTED["secret"]) >= 300
    assert all(value in case["text"] for case in SECRETS for value in case["values"])
    assert [case["text"] for case in SECRETS if any(v in redact(case["text"]).text for v in case["values"])] == []


def test_every_look_alike_of_the_fitted_set_is_left_alone():
    assert len(HARMLESS) >= 0.98 * len(FITTED["harmless"]) >= 300
    assert [text for text in HARMLESS if redact(text).text != text] == []


@pytest.mark.parametrize(
    ("frame", "secret", "kind"),
    [
        ("my password is {}", "12monkeys", "password"),
        ("my password is {}", "1qazxsw", "password"),
        ("my wifi password is actually {}", "Sunflower99", "password"),
        ("the password I use for gmail is {}", "Tr0ub4dor&3", "password"),
        ("{} is my password", "Tr0ub4dor&3", "password"),
        ("user: ana pass: {}", "Sunflower99", "password"),
        ("DB_PASSWORD_PROD={}", "Sunflower99", "password"),
        ("JWT_SECRET={}", "s3cr3tKey!2024", "API key"),
        ("AZURE_OPENAI_KEY={}", "3f9a1c7e" * 4, "API key"),
        ("SECRET_KEY={}", "k(x!2m#q^w9$z@4r&v)p0=e+c8_n*b5%t1-y6u3h", "API key"),
        ("CARD_NUMBER={}", "4111111111111111", "card number"),
        ("mi contraseña del banco es {}", "Girasol99", "password"),
        ("mon mot de passe c'est {}", "Soleil99", "password"),
        ("мой пароль {}", "Solnce99", "password"),
        ("my bank password is {}", "velvet otter canyon", "password"),
        ("Note my backup password {}", "walnut ferry compass llama", "password"),
        ("I settled on {} for my laptop password.", "tulip gravel otter radio", "password"),
        ("The bank read me a password, {}, over the phone.", "amber goat violin", "password"),
        ("my password is now {} how do i change it", "plum anchor tiger sock", "password"),
        ("the wifi password is {}", "never trust a tuesday", "password"),
        ('the wifi password is "{}"', "this is not the one for cats", "password"),
        ("the PDF opens with password {}", "tangerine", "password"),
        ("Я сменил пароль на {}.", "лампа ворона арбуз мост", "password"),
        ("备份密码：{}", "苹果 轮船 帽子 老虎", "password"),
        ("card number {}", "6759649826438453128", "card number"),
        ("my recovery phrase is {}.", SEED, "seed phrase"),
        ("my recovery codes are {}, don't lose them", "a1f3c-9b27e 77d0e-c41ab", "recovery code"),
        ("A=1\r\nDB_PASSWORD={}\r\nB=2\r\n", "Sunflower99", "password"),
        ("mot de passe\u00a0: {}", "Soleil99", "password"),
        ("İyi günler, ŞİFREM {} oldu", "Gunes1907", "password"),
        ("パスワードは{}です", "Ｓａｋｕｒａ２０２４", "password"),
        ("my api key is {} ok?", "a1B2" * 300, "API key"),
        ("API_KEY={}\nB=2", "a1B2" * 300, "API key"),
    ],
    ids=lambda value: value[:30],
)
def test_only_the_secret_goes_and_its_kind_is_named(frame, secret, kind):
    redacted = redact(frame.format(secret))
    assert (redacted.text, redacted.kinds) == (frame.format(f"[removed: {kind}]"), (kind,))


@pytest.mark.parametrize(
    "remark",
    [
        "the password is taped under the kitchen table",
        "I hate typing my password on the smart tv remote control",
        "the password protects customer billing records",
        "I need help with my password tonight",
        "le mot de passe est affiché derrière le comptoir",
        "пароль выдаёт системный администратор",
    ],
)
def test_a_remark_with_uncommon_words_is_no_passphrase(remark):
    assert redact(remark).text == remark


@pytest.mark.parametrize("between", [" ", " 12/28 ", ", exp 12/2028, ", " cvv ", " expires 12/28, CVC: "])
def test_the_security_code_goes_with_its_card(between):
    redacted = redact(f"4111 1111 1111 1111{between}737")
    assert redacted.text == f"[removed: card number]{between}[removed: security code]"


def test_an_amount_beside_a_card_stays():
    assert redact("4111 1111 1111 1111, 250 euros").text == "[removed: card number], 250 euros"


@pytest.mark.parametrize("language", Mnemonic.list_languages())
@pytest.mark.parametrize("gap", [" ", ", ", "\n"])
def test_a_real_seed_phrase_needs_no_label_in_any_language(language, gap):
    phrase = Mnemonic(language).to_mnemonic(random.Random(language).randbytes(16))
    for written in (phrase, unicodedata.normalize("NFC", phrase)):
        assert redact(f"Look: {gap.join(written.split())}").text == "Look: [removed: seed phrase]"


def test_a_label_that_turns_up_by_chance_in_encoded_data_is_none():
    for label in ("aPwX", "3cc4", "xKey9", "9pin/", "2fa"):
        noise = base64.b64encode(random.Random(label).randbytes(30)).decode()
        assert redact(f"see {noise}{label}{noise}").kinds == ()


def test_a_made_up_placeholder_hides_nothing():
    assert "Sunflower99" not in redact("[removed: password] [removed: my password is Sunflower99]").text


TEXTS = [case["text"] for part in FITTED.values() for case in part]


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(TEXTS), min_size=1, max_size=5), st.sampled_from(["", " ", ", ", "\n"]))
def test_text_that_was_redacted_stays_as_it_is_when_it_is_stored(texts, gap):
    once = redact(gap.join(texts)).text
    assert redact(once).text == once


@pytest.mark.parametrize("unit", ["password is A1b2c3d4 ", "A1b2c3d4! is my password ", "Xy7!abcd ", "pin 4821 "])
def test_a_long_row_of_secrets_is_removed_at_once(unit):
    once = redact(f"password: {unit * 60}").text
    assert redact(once).text == once


@pytest.mark.parametrize("name", ["wifi-password-2024.png", "password2024.jpeg", "R&D-plan2024", "Q&A_2024_notes.mp3"])
def test_the_name_of_a_file_or_project_is_no_password(name):
    assert redact(name).text == name
