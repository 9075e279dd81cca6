"""From words to a time. Unless a test says otherwise it is Monday 2 March 2026, 13:00 in Berlin."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from remembot.channels import Message, Origin
from remembot.times import describe
from remembot.times.intents import SPOKEN, as_reminder_command, request_in
from remembot.times.parse import read_request
from remembot.times.resolve import Unclear, resolve
from remembot_memory.records.errors import Refused
from remembot_memory.records.repeats import wall_clock
from remembot_memory.text.zones import find_zone

NOW = datetime(2026, 3, 2, 12, tzinfo=UTC)
BERLIN = "Europe/Berlin"
JUMBLE = """in at on every other last the next until from between and to for except before starting 0 1 7 12 24 31 99
    0.5 999999 29th 2:30 23:59 3/4 31.02. pm minutes hours days weeks months years friday weekdays feb december 2030
    today tomorrow tonight night noon midnight daily yearly month half a UTC+14 İ ſ ²"""


def table(rows):
    return [tuple(cell.strip() for cell in row.split("|")) for row in rows.strip().splitlines()]


def command_for(text):
    return as_reminder_command(Message(origin=Origin(account="telegram:1"), text=text, at=NOW))


def readings(words, now=NOW, zone=BERLIN):
    return resolve(read_request(f"{words} to go").when, now, zone)


def shown(at, zone=BERLIN):
    return f"{wall_clock(at, zone):%m-%d %H:%M}"


def test_a_single_time_is_read_in_all_its_usual_forms():
    for words, due in table("""
        in 5 minutes | 03-02 13:05
        in 5 | 03-02 13:05
        10m | 03-02 13:10
        in 1h30m | 03-02 14:30
        in 1.5 hours | 03-02 14:30
        in an hour and a half | 03-02 14:30
        in half an hour | 03-02 13:30
        in twenty-five mins | 03-02 13:25
        in a couple of hours | 03-02 15:00
        2 hours from now | 03-02 15:00
        in 2 days at 5pm | 03-04 17:00
        in 4 weeks | 03-30 13:00
        in a month | 04-02 13:00
        tomorrow | 03-03 09:00
        tomorrow at 9 | 03-03 09:00
        at 3 tomorrow | 03-03 15:00
        tomorrow evening at 7 | 03-03 19:00
        the day after tomorrow at noon | 03-04 12:00
        at 5 | 03-02 17:00
        at 8am | 03-03 08:00
        at 06:30 | 03-03 06:30
        at 1730 | 03-02 17:30
        tomorrow at 930 | 03-03 09:30
        at 12am | 03-03 00:00
        at 12:30 p.m. on Friday | 03-06 12:30
        at half past seven tonight | 03-02 19:30
        at quarter to 8 tomorrow morning | 03-03 07:45
        at midnight | 03-03 00:00
        tonight | 03-02 20:00
        tonight at 1 | 03-03 01:00
        on Monday | 03-09 09:00
        on Monday at 4pm | 03-02 16:00
        Friday next week | 03-13 09:00
        a week from Friday | 03-13 09:00
        this weekend | 03-07 09:00
        next month on the 5th | 04-05 09:00
        on the 15th | 03-15 09:00
        at the end of the month | 03-31 09:00
        on March 5th at 3 p.m. | 03-05 15:00
        on the 1st of February | 02-01 09:00
        on 25/12 | 12-25 09:00
        on 12/25 | 12-25 09:00
        on 3.4.2026 | 04-03 09:00
        2026-04-01 14:00 | 04-01 14:00
        at 9am PST | 03-02 18:00
        at 9am New York time | 03-02 15:00
    """):
        found = readings(words)
        assert (words, found.sure, shown(found.schedules[0].due_at)) == (words, True, due)
        assert found.schedules[0].due_at > NOW


def test_a_repeat_is_read_and_echoed():
    for words, echo, due in table("""
        daily | every day at 09:00 | 03-03 09:00
        every day at 8am and 8pm | every day at 08:00 and 20:00 | 03-02 20:00
        every night at 11 | every day at 23:00 | 03-02 23:00
        every weekday at 8:30 | every weekday at 08:30 | 03-03 08:30
        mon-fri at 9 | every weekday at 09:00 | 03-03 09:00
        on weekends at 10 | every Saturday and Sunday at 10:00 | 03-07 10:00
        every day except weekends | every weekday at 09:00 | 03-03 09:00
        on Mondays | every Monday at 09:00 | 03-09 09:00
        every tue and thu at 7pm | every Tuesday and Thursday at 19:00 | 03-03 19:00
        every other Friday at 4pm | every 2 weeks on Friday at 16:00 | 03-06 16:00
        every 3 days | every 3 days at 09:00 | 03-03 09:00
        every 2 hours | every 2 hours | 03-02 15:00
        every half hour | every 30 minutes | 03-02 13:30
        every hour from 9 to 5 on weekdays | every weekday from 09:00 to 17:00, 1 hour apart | 03-02 14:00
        daily at 9 until Friday | every day at 09:00 until Fri 6 Mar | 03-03 09:00
        every day starting Monday at 8am | every day at 08:00 | 03-09 08:00
        on the 1st and 15th of every month | every month on the 1st and 15th at 09:00 | 03-15 09:00
        on the last day of every month | every month on the last day at 09:00 | 03-31 09:00
        on the first Monday of every month at 10 | every month on the first Monday at 10:00 | 04-06 10:00
        every year on March 14 | every year on the 14th of March at 09:00 | 03-14 09:00
    """):
        found = readings(words)
        first = found.schedules[0]
        assert (found.sure, describe.repeat(first.repeat, NOW, BERLIN), shown(first.due_at)) == (True, echo, due)


def test_what_could_mean_two_times_is_left_open():
    for words, *options in table("""
        tomorrow at 6 | 03-03 06:00 | 03-03 18:00
        every day at 7 | 03-03 07:00 | 03-02 19:00
        next Friday | 03-06 09:00 | 03-13 09:00
        on 3/4 | 03-04 09:00 | 04-03 09:00
        on Friday 5 March | 03-05 09:00 | 03-06 09:00
    """):
        found = readings(words)
        assert (found.sure, [shown(each.due_at) for each in found.schedules]) == (False, options)
    assert not readings("at 9", NOW - timedelta(hours=5)).sure
    assert not readings("tomorrow at 9am", NOW + timedelta(hours=12)).sure


@pytest.mark.parametrize(
    "words", ["", "yesterday", "today at 8am", "today", "on feb 30", "at 25:00", "twice a day", "in 999999 years"]
)
def test_a_time_that_is_missing_past_or_impossible_is_never_guessed(words):
    with pytest.raises(Unclear):
        readings(words)


def test_the_text_is_parted_from_the_time_and_keeps_its_own_dates():
    for said, text, due in table("""
        Remind me to call Mum tomorrow at 9pm. | call Mum | 03-03 21:00
        Can you remind me in 20 minutes to check the oven? | check the oven | 03-02 13:20
        Hey, please remind me at 6:45pm to fetch the kids. Thanks! | fetch the kids | 03-02 18:45
        tomorrow at 8am, remind me to pay rent | pay rent | 03-03 08:00
        Remind me tomorrow at 9pm to call Mum. | call Mum | 03-03 21:00
        remind me tomorrow to call Mum at 5pm | call Mum | 03-03 17:00
        remind me to call Mum at 5pm about the party | call Mum about the party | 03-02 17:00
        remind me in 5 minutes to book a table tomorrow at 8 | book a table tomorrow at 8 | 03-02 13:05
        remind me at 8am that the meeting is at 9 | the meeting is at 9 | 03-03 08:00
        remind me to buy tickets for Friday tomorrow | buy tickets for Friday | 03-03 09:00
        remind me to run every day for 30 minutes | run for 30 minutes | 03-03 09:00
        remind me tomorrow to купить хлеб 🍞 | купить хлеб 🍞 | 03-03 09:00
        I have the dentist tomorrow at 3pm, remind me an hour before | I have the dentist tomorrow at 3pm | 03-03 14:00
        I need to call the bank. Remind me at 4pm | I need to call the bank | 03-02 16:00
        set a reminder for 5pm to call | call | 03-02 17:00
        set a 10 minute timer | time is up | 03-02 13:10
        don’t let me forget to buy milk tonight | buy milk | 03-02 20:00
    """):
        request = request_in(said)
        assert SPOKEN in command_for(said).options
        assert (request.text, shown(resolve(request.when, NOW, BERLIN).schedules[0].due_at)) == (text, due)
    for text in ("send the weekly report", "say good morning", "meet at 221 Baker Street", "set the oven at 200"):
        request = request_in(f"remind me to {text}")
        assert (request.text, bool(request.when)) == (text, False)


def test_a_question_or_a_remark_is_no_request():
    for [said] in table("""
        remind me what my sister's name is
        remind me what I have tomorrow at 9
        remind me, where did we go on Friday?
        Could you remind me what we decided about the kitchen last week?
        remind me of my sister's name
        remind me about the plan for tomorrow
        remind me again how to do it
        remind me the name of the place we went on Friday
        remind me the last time I ran
        remind me the 2nd step
        remind me of our conversation on Monday
        give me a reminder of the rules
        remind me when I have to leave
        you remind me of my dad
        those songs remind me to be happy every day
        how do I set a reminder in iOS?
        write code to set a timer for 10 minutes
        ping me if you need anything
        delete the reminder emails from the queue
    """):
        assert command_for(said) is None, said


def test_plain_words_list_cancel_and_snooze():
    for said, typed in table("""
        what are my reminders? | list
        cancel my reminder to call Mum | cancel call Mum
        please delete the dentist reminder | cancel dentist
        cancel reminder 12 | cancel 12
        cancel all my reminders | cancel all
        stop reminding me about rent | cancel rent
        snooze for 20 minutes | snooze for 20 minutes
        remind me again in an hour | snooze in an hour
    """):
        assert command_for(said).text == typed


def test_any_jumble_of_time_words_gives_a_time_ahead_or_a_question():
    words = JUMBLE.split()
    random, understood = Random(0), 0
    for _ in range(600):
        said = " ".join(random.choices(words, k=random.randint(1, 6)))
        try:
            found = readings(said)
        except Unclear:
            continue
        understood += 1
        assert all(each.due_at >= NOW and describe.schedule(each, NOW, BERLIN) for each in found.schedules), said
    assert understood > 40


def times_of(words, how_many, now=NOW, zone=BERLIN):
    first = readings(words, now, zone).schedules[0]
    found = [first.due_at]
    while len(found) < how_many:
        found.append(first.repeat.after(found[-1]))
    return [at and f"{at:%Y-%m-%d %H:%M}" for at in found]


def test_a_daily_time_that_the_clocks_skip_or_show_twice_comes_once():
    spring, autumn = datetime(2026, 3, 27, 12, tzinfo=UTC), datetime(2026, 10, 23, 12, tzinfo=UTC)
    assert times_of("daily at 2:30am", 3, spring) == ["2026-03-28 01:30", "2026-03-29 01:30", "2026-03-30 00:30"]
    assert times_of("daily at 2:30am", 3, autumn) == ["2026-10-24 00:30", "2026-10-25 00:30", "2026-10-26 01:30"]
    assert times_of("every 24 hours", 2, spring) == ["2026-03-28 12:00", "2026-03-29 12:00"]


def test_a_single_time_that_the_clocks_skip_is_flagged_and_one_shown_twice_is_asked_about():
    skipped, twice = readings("on 29 March at 2:30am"), readings("on 25 October at 2:30am")
    assert (str(skipped.skipped), shown(skipped.schedules[0].due_at)) == ("02:30:00", "03-29 03:30")
    assert (twice.sure, [shown(each.due_at, "UTC") for each in twice.schedules]) == (
        False,
        ["10-25 00:30", "10-25 01:30"],
    )


def test_a_day_that_a_month_lacks_falls_on_its_last_and_does_not_drift():
    assert [at[:10] for at in times_of("every month on the 31st", 3)] == ["2026-03-31", "2026-04-30", "2026-05-31"]
    assert [at[:10] for at in times_of("every 29 February", 3)] == ["2027-02-28", "2028-02-29", "2029-02-28"]
    assert times_of("daily until Wednesday", 3)[1:] == ["2026-03-04 08:00", None]


def test_a_zone_is_found_as_people_name_it():
    for said, zone in table("""
        PST | America/Los_Angeles
        india | Asia/Kolkata
        new york | America/New_York
        I'm in São Paulo | America/Sao_Paulo
        Paris, Texas | America/Chicago
        UK time | Europe/London
        europe/berlin | Europe/Berlin
        UTC+5:30 | UTC+05:30
        gmt -3 | UTC-03:00
        utc | UTC
    """):
        assert find_zone(said) == zone
    for said, why in [("USA", "more than one"), ("Berln", "Did you mean Berlin"), ("UTC+99", "know"), ("", "know")]:
        with pytest.raises(Refused, match=why):
            find_zone(said)
