import pytest

SEED = "ripple anchor velvet ozone kitten harvest marble tunnel oyster glove pigeon drift"
SAID = [
    ("my password is {}", "12monkeys"),
    ("my password is {}", "1qazxsw"),
    ("my wifi password is actually {}", "Sunflower99"),
    ("the password I use for gmail is {}", "Tr0ub4dor&3"),
    ("{} is my password", "Tr0ub4dor&3"),
    ("user: ana pass: {}", "Sunflower99"),
    ("DB_PASSWORD_PROD={}", "Sunflower99"),
    ("JWT_SECRET={}", "s3cr3tKey!2024"),
    ("AZURE_OPENAI_KEY={}", "3f9a1c7e" * 4),
    ("SECRET_KEY={}", "k(x!2m#q^w9$z@4r&v)p0=e+c8_n*b5%t1-y6u3h"),
    ("CARD_NUMBER={}", "4111111111111111"),
    ("mi contraseña del banco es {}", "Girasol99"),
    ("mon mot de passe c'est {}", "Soleil99"),
    ("мой пароль {}", "Solnce99"),
    ("/remember my bank password is {}", "velvet otter canyon"),
    ("my card is 4111 1111 1111 1111 {}", "12/28 737"),
    ("My wallet's seed phrase is {}", SEED),
    ("My two-factor recovery codes are {}", "a1f3c-9b27e 77d0e-c41ab"),
    ("My card number is {}", "6759649826438453128"),
]
HARMLESS = [
    "I live in Pune, pin code: 411001",
    "the password is SHA-256 hashed",
    "La contraseña es obligatoria.",
    "我的密码是多少？",
    "password = user_input",
]
WARNING = "Please delete your message"


async def test_a_secret_gets_a_warning_and_is_neither_stored_nor_sent_nor_learned(chat, model, on_disk):
    ana = await chat.person("telegram:ana")
    for frame, secret in SAID:
        assert WARNING in (await ana.say(frame.format(secret))).text, frame
    await ana.say("I live in Ouagadougou")
    await chat.settle()
    sent = "".join(request.text for request in model.requests)
    learned = (await ana.say("/memories")).text

    def places(words):
        return words in sent, words in learned, on_disk(words)

    assert any(request.background for request in model.requests)
    assert places("Ouagadougou") == (True, True, True)
    assert [secret for _, secret in SAID if any(places(secret))] == []


@pytest.mark.parametrize("text", HARMLESS)
async def test_talk_about_a_secret_gets_no_warning_and_is_kept_whole(chat, on_disk, text):
    ana = await chat.person("telegram:ana")
    assert WARNING not in (await ana.say(text)).text
    assert text in chat.prompt
    assert on_disk(text)
