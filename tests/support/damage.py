"""The ways in which a file gets spoiled."""

DAMAGES = ("deleted", "emptied", "truncated")


def damage(path, how):
    """By a new file in the old one's place, since this process may still have the old one mapped."""
    content = path.read_bytes()
    path.unlink()
    if how != "deleted":
        path.write_bytes(content[: len(content) // 2] if how == "truncated" else b"")
