"""The engine's and the platforms' names for things, which chat shows.

Code translates such a value as it comes, as in `_(fact.kind)`. They are listed here so that the catalogues hold them.
"""

from remembot_memory.records.phrase import Phrase

# fmt: off
NAMES = {
    "records": (
        Phrase("memory"), Phrase("fact"), Phrase("message"), Phrase("conversation summary"), Phrase("skill"),
        Phrase("set of instructions"), Phrase("reminder"), Phrase("project"), Phrase("project name"), Phrase("quote"),
    ),
    "kinds of fact": (
        Phrase("profile"), Phrase("constraint"), Phrase("preference"), Phrase("convention"), Phrase("plan"),
        Phrase("event"), Phrase("decision"), Phrase("progress"), Phrase("correction"), Phrase("failure"),
        Phrase("note"),
    ),
    "evidence": (Phrase("command"), Phrase("agent"), Phrase("url"), Phrase("output"), Phrase("file")),
    "entities": (
        Phrase("person"), Phrase("pet"), Phrase("place"), Phrase("organisation"), Phrase("tool"), Phrase("thing"),
    ),
    "access": (
        Phrase("operator"), Phrase("allowed"), Phrase("denied"), Phrase("role"), Phrase("room"), Phrase("category"),
        Phrase("server"),
    ),
    "parts of a score": (
        Phrase("words"), Phrase("meaning"), Phrase("context"), Phrase("speaker"), Phrase("date"), Phrase("detail"),
        Phrase("kind"), Phrase("link"), Phrase("saved"), Phrase("importance"), Phrase("recency"), Phrase("repeat"),
    ),
    "texts that can be empty or too long": (
        Phrase("text"), Phrase("name"), Phrase("subject"), Phrase("instruction"), Phrase("instructions"),
        Phrase("persona"), Phrase("model"), Phrase("skill's name"), Phrase("skill's description"),
    ),
    "secrets": (
        Phrase("password"), Phrase("API key"), Phrase("PIN"), Phrase("security code"), Phrase("card number"),
        Phrase("seed phrase"), Phrase("recovery code"), Phrase("connection string"), Phrase("ID number"),
        Phrase("private key"), Phrase("GitHub token"), Phrase("Slack token"), Phrase("Discord token"),
        Phrase("Telegram token"), Phrase("login token"), Phrase("cloud key"), Phrase("Remembot key"),
    ),
}
# fmt: on
