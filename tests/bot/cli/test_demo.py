from remembot.channels import Origin
from remembot.cli import demo
from remembot_memory.records.queries import Search
from tests.chat import Chat


async def test_in_the_sample_story_a_question_about_oneself_puts_the_current_answer_first(location):
    clock = demo.SetBackClock()
    async with Chat(location, clock) as chat:
        await demo.stage(chat.app, clock)
        view = chat.app.services.view(Origin(account=demo.ACCOUNT))
        for asked, city in [("where do I live?", "I moved to Lisbon"), ("where does my sister live?", "Berlin")]:
            assert city in (await view.search(Search(text=asked))).hits[0].text
