"""Reading files of every kind into the items of an export. All of it blocks, and none of it uses the database."""
