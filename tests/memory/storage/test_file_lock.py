import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Event

import pytest

from remembot_memory import StorageError
from remembot_memory.storage.file_lock import backup_lock, exclusive_lock, take_shared_lock
from remembot_memory.storage.sqlite_file import SqliteFile

# The lock as the first release took it, so this also shows that the two releases exclude each other.
HOLDER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.executescript("BEGIN; SELECT 1 FROM sqlite_master")
print(flush=True)
input()
"""


@pytest.fixture(params=[0o700, 0o777], ids=["private folder", "shared folder"])
def file(tmp_path, request):
    tmp_path.chmod(request.param)
    return SqliteFile(tmp_path / "memory.db")


def test_many_may_use_a_file_and_nobody_may_replace_it_until_the_last_has_left(file):
    with closing(take_shared_lock(file)):
        take_shared_lock(file).close()
        with pytest.raises(StorageError, match="is running"), exclusive_lock(file):
            pass
    with exclusive_lock(file), pytest.raises(StorageError, match="being restored"):
        take_shared_lock(file)
    assert [path.name for path in file.path.parent.iterdir()] == ["memory.db-lock"]


def test_a_lock_taken_on_one_thread_is_released_on_another(file):
    with ThreadPoolExecutor(1) as thread:
        lock = thread.submit(take_shared_lock, file).result()
    lock.close()
    with exclusive_lock(file), pytest.raises(StorageError, match="being restored"):
        take_shared_lock(file)


def test_another_process_holds_its_lock_until_it_is_killed(file):
    command = [sys.executable, "-c", HOLDER, file.beside("-lock")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        take_shared_lock(file).close()
        with pytest.raises(StorageError, match="is running"), exclusive_lock(file):
            pass
        holder.kill()
    with exclusive_lock(file):
        pass


def test_waiting_for_the_backup_lock_ends_at_a_shutdown(file):
    (stop := Event()).set()
    with backup_lock(file), pytest.raises(StorageError, match="interrupted"), backup_lock(file, stop):
        pass
