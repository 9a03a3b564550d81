"""The commands that look after a workspace: its settings, audit log, backups, erasure and health."""
