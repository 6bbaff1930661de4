"""Images, folders and videos, read and written."""
