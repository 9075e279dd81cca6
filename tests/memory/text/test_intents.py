import pytest

from remembot_memory.text.intents import asks_to_forget, asks_to_remember, is_correction


@pytest.mark.parametrize(
    "text",
    [
        *("no, it's Berlin", "No it’s Berlin", "nope, Berlin", "Not Lisbon, Berlin", "actually I'm vegan"),
        *("I told you not to use emojis", "that's wrong, I have two kids", "I meant Tuesday", "stop calling me Bob"),
        *("I don't live there anymore", "No, I don't eat meat", "Nein, ich wohne in Berlin"),
    ],
)
def test_putting_something_right_is_a_correction(text):
    assert is_correction(text)


@pytest.mark.parametrize(
    "text",
    [
        *("no worries", "no thanks", "No, thank you", "no idea", "no", "no, that's fine", "No one came", "now what"),
        *("No, I don't think so", "actually that's a great idea", "Actually, can you write a poem?", "> no, it's 5"),
    ],
)
def test_a_polite_no_is_not_a_correction(text):
    assert not is_correction(text)


@pytest.mark.parametrize(
    ("text", "thing"),
    [
        ("remember that I live in Berlin", "I live in Berlin"),
        ("Please remember: gate code 4417", "gate code 4417"),
        ("don’t forget that I’m vegan.", "I’m vegan"),
        ("can you remember that my dog is Rex?", "my dog is Rex"),
        ("remember my locker is 12, thanks", "my locker is 12"),
        ("I'm vegan. Remember that.", "I'm vegan"),
        ("do you remember my name?", None),
        ("remember when we went to Rome?", None),
        ("remember to buy milk", None),
        ("remember that restaurant I told you about", None),
        ("remember that", None),
        ("Remember that I'm vegan. What should I cook?", None),
    ],
)
def test_asking_to_remember_gives_the_thing_to_keep(text, thing):
    assert asks_to_remember(text) == thing


@pytest.mark.parametrize(
    ("text", "thing"),
    [
        ("forget that", ""),
        ("Forget what I just said, please.", ""),
        ("please forget that I live in Lisbon", "I live in Lisbon"),
        ("forget about my ex", "my ex"),
        ("can you forget my address?", "my address"),
        ("forget everything I told you about Sam", "Sam"),
        ("delete my address from your memory", "my address"),
        ("I forget", None),
        ("don't forget", None),
        ("forget it", None),
        ("forget about it", None),
        ("forget Paris, what about Rome?", None),
        ("forget-me-nots are blue", None),
    ],
)
def test_asking_to_forget_gives_the_thing_to_drop(text, thing):
    assert asks_to_forget(text) == thing


@pytest.mark.parametrize(
    "text",
    [
        *("pls forget that, its private", "nvm forget that", "can u forget that", "forget that lol", "delete that"),
        *("dont save that", "oops, don’t store that it's kinda personal", "delete my last message", "forget that 😅"),
        "remove that, I shouldn't have said it",
    ],
)
def test_the_last_thing_said_can_be_dropped_in_casual_words(text):
    assert asks_to_forget(text) == ""


@pytest.mark.parametrize("text", ["delete what i said about tom", "pls erase everything u know about tom, its private"])
def test_deleting_what_was_said_on_a_topic_is_forgetting_it(text):
    assert asks_to_forget(text) == "tom"


@pytest.mark.parametrize(
    "text",
    ["forget everything", "Forget everything you know about me", "please delete my data", "wipe all ur memories"],
)
def test_asking_to_forget_the_whole_person_gives_everything(text):
    assert asks_to_forget(text) == "everything"


@pytest.mark.parametrize(
    "text",
    [
        *("delete that line", "remove the last paragraph", "delete the last line", "remove that", "delete everything"),
        *("delete that and add a test", "don't save that file", "delete my data folder", "how do i delete my data"),
        *("remove what i said about tom from the email", "forget that, what about Rome?", "forget that for now"),
    ],
)
def test_deleting_code_or_text_is_an_ordinary_message(text):
    assert asks_to_forget(text) is None
