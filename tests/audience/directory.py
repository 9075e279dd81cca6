"""What the platforms can be asked: who is in a room, and on Discord what was said there."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from remembot.channels import CannotDeliver, Named, Quote


class Platform:
    def __init__(self, world, *, telegram_answers):
        self.world = world
        self.answering = ("discord", "telegram") if telegram_answers else ("discord",)
        """The platforms that say who is in a room."""
        self.absent = set()
        """Pairs of an account and a channel or group that it has left."""
        self.messages = defaultdict(list)
        """For each place, those that were not addressed to the bot."""
        self.downloaded = ""
        """The text of the file that the bot fetched last."""
        for channel in world.chat.channels.values():
            channel.member, channel.download = self.member, partial(self.download, channel)
        discord = world.chat.channels["discord"]
        discord.look_up, discord.reads_history, discord.history = self.look_up, True, self.history

    async def download(self, channel, handle, into):
        into.write(content := channel.uploads[int(handle)])
        self.downloaded = content.decode(errors="replace")

    async def member(self, account, room):
        if not account.startswith(self.answering):
            raise CannotDeliver("The platform cannot say.")
        if account not in self.world.actors or (account, self.world.rooms[room.id].home) in self.absent:
            return None
        return replace(self.world.actors[account].who, room=room)

    async def look_up(self, id_, near):
        return Named(id_, "someone")

    async def history(self, origin, most):
        return [Quote(text, "Someone") for text in self.messages[self.world.rooms[origin.room.id]][-most:]]

    def readable_by(self, person):
        """The rooms that the platform would say a person can read."""
        accounts = [account for account, whose in self.world.people.items() if whose is person]
        return tuple(
            place
            for place in self.world.places
            for account in accounts
            if account.startswith(self.answering) and place.id.startswith(account.partition(":")[0])
            if (account, place.home) not in self.absent
        )
