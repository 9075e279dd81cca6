import subprocess
import sys

PROGRAM = """
import sys
import remembot.cli.chat, remembot_adapters.web.channel
from remembot.settings.schema import Settings
from remembot_adapters.telegram import create

assert create(Settings(telegram_token="1:a"))
print(*sorted(sys.modules.keys() & {"PIL", "alembic", "chardet", "cryptography", "discord", "fastapi", "telegram"}))
import cryptography
"""


def test_a_telegram_bot_starts_without_the_libraries_that_it_may_never_need():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split() == ["telegram"]
