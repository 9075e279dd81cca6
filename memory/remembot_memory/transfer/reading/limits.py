"""What a file may not exceed. Each is checked before the work that it would make."""

MB = 10**6

LARGEST_FILE = 4_000 * MB
LARGEST_UNPACKED = 2_000 * MB
"""Of the files in a zip that are read. Pictures and the like are never unpacked."""
LARGEST_ITEM = 32 * MB
"""One conversation, or anything else that is held in memory whole."""
LARGEST_TEXT = 5 * MB
MOST_LISTED_FACTS = 10_000
MOST_LINES = 100_000
MOST_FILLED_LINES = 30_000
LONGEST_LINE = 20_000
DEEPEST_NESTING = 64
MOST_ZIP_MEMBERS = 50_000
MOST_EXPANSION = 500
"""Real text packs to a tenth, and a zip bomb to a thousandth."""
MOST_VALUES_PER_PACKED_BYTE = 4
"""Of JSON values, or of lines and punctuation marks, in a zip. An export has about one, and a zip bomb a hundred."""
FEWEST_BYTES_PER_VALUE = 8
"""In JSON, over the whole file. An export has twenty or more."""
FEW_VALUES = 50_000
"""So many cost little, however tightly they are packed."""
MOST_VALUES_IN_AN_ITEM = 1_000_000
MOST_CELLS = 300_000
MOST_MARKDOWN_TOKENS = 80_000
"""A bullet takes five."""
