"""Worker threads and processes. Nothing here knows of faces, frames or time."""
