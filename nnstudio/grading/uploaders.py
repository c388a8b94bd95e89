"""Who uploaded a file, from the name that Moodle or Canvas gave it."""

import re
from typing import NamedTuple

MOODLE_PATTERN = re.compile(r"(?:^|/)([^/]{1,200}?)_(\d{1,20})_assignsubmission_")
CANVAS_PATTERN = re.compile(r"(?:^|/)([^\W\d_][^/_]{0,200})_(?:(?:LATE|late)_)?(\d{1,20})_\d{1,20}_[^/]")
EMAIL_PATTERN = re.compile(r"[\w.+'-]{1,64}@(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,63}", re.IGNORECASE)
SUFFIX_PATTERN = re.compile(r"\.(html?|zip|pdf)(?=/|$)", re.IGNORECASE)


class Uploader(NamedTuple):
    name: str = ""
    platform_id: str = ""
    email: str = ""


def identify_uploader(file: str) -> Uploader:
    """Parse "Full Name_12345_assignsubmission_file_/x.html" (Moodle) or "lastfirst_LATE_123_456_x.html" (Canvas)."""
    if not (match := MOODLE_PATTERN.search(file) or CANVAS_PATTERN.search(file)):
        return Uploader(email=find_email(SUFFIX_PATTERN.sub("", file)))
    original_name = re.sub(r"^file_", "", file[match.end() - (match.re is CANVAS_PATTERN) :])
    return Uploader(match[1], match[2], find_email(f"{match[1]}/{SUFFIX_PATTERN.sub('', original_name)}"))


def find_email(text: str) -> str:
    return match[0] if (match := EMAIL_PATTERN.search(text)) else ""
