"""Convert between Telegram's numbers and the bot's ids.

An id holds all that is needed to answer, even after a restart.
"""

from dataclasses import dataclass

from remembot.channels import Origin

NAME = "telegram"


def chat_id(chat: int, thread: int | None = None) -> str:
    """Return the id of an account, a group or a topic. A private chat has its person's number."""
    return f"{NAME}:{chat}/{thread}" if thread else f"{NAME}:{chat}"


def message_id(chat: int, thread: int | None, message: int) -> str:
    """Return a message's id. In a private chat it includes the topic, since there is no room id to hold that."""
    return f"{chat_id(chat, thread if chat > 0 else None)}:{message}"


def press_id(pressed_message: str, query: str) -> str:
    return f"{pressed_message}:{query}"


@dataclass(frozen=True, slots=True)
class Address:
    chat: int
    thread: int | None = None
    message: int | None = None
    """The message being answered, or the one that held the button."""
    pressed: bool = False

    @property
    def private(self) -> bool:
        return self.chat > 0

    @classmethod
    def of(cls, origin: Origin) -> "Address":
        chat, thread = _numbers(origin.room.id if origin.room else origin.account)
        match origin.message.split(":"):
            case [channel, place, message, *query] if channel == NAME and message.isdecimal():
                message_chat, private_thread = _numbers(place)
                if message_chat == chat:
                    return cls(chat, thread or private_thread, int(message), pressed=bool(query))
        return cls(chat, thread)


def _numbers(place: str) -> tuple[int, int | None]:
    chat, _, thread = place.removeprefix(f"{NAME}:").partition("/")
    return int(chat), int(thread) if thread else None
