import pytest

from remembot.models.chat_format import AnswerReader, visible
from remembot.models.errors import Failure


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("<think>Hmm</think>\n\nYes", "Yes"),
        ("\n<think>Hmm</think>Yes, <think>or?</think> surely", "Yes, surely"),
        ("<think>Hmm, and then", ""),
        ("Qwen writes `<think>` and `</think>` tags", "Qwen writes `<think>` and `</think>` tags"),
        ("The <think> tag is one", "The <think> tag is one"),
        ("1 < 2 and <thing>", "1 < 2 and <thing>"),
    ],
)
def test_thinking_stays_hidden_wherever_the_stream_is_split(written, shown):
    assert visible(written, finished=True) == shown
    assert all(shown.startswith(visible(written[:end], finished=False)) for end in range(len(written)))


def test_thinking_that_the_template_opened_is_dropped_once_it_closes():
    assert visible("Hmm\n</think>\n\nYes", finished=True) == "Yes"


def test_tool_calls_that_share_an_index_stay_apart():
    answer = AnswerReader(10, 10)
    for name in ("a", "b"):
        call = {"index": 0, "id": name, "function": {"name": name, "arguments": {"n": 1}}}
        answer.add({"choices": [{"delta": {"tool_calls": [call]}}]})
    made = answer.finish("model", wants_json=False).tool_calls
    assert [(call.name, call.arguments) for call in made] == [("a", '{"n": 1}'), ("b", '{"n": 1}')]


@pytest.mark.parametrize("body", [None, [], "text", {"choices": 3}, {"usage": {"prompt_tokens": -5}}, {"error": "no"}])
def test_a_body_of_the_wrong_shape_is_a_failure(body):
    with pytest.raises(Failure):
        AnswerReader(10, 10).add(body)
