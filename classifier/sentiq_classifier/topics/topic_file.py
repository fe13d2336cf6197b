"""Reads the file in which users list their own topics."""

import re
import tomllib
from pathlib import Path

from sentiq_classifier.errors import ModelError

MOST_TOPICS, MOST_BYTES = 100, 100_000
_NAME = re.compile(r"\w[\w -]{0,39}")
_FORM = 'Write one line for each topic, such as: battery = ["battery", "charger", "standby time"]'


def read_topic_file(path: Path) -> dict[str, list[str]]:
    """Each topic's name, in lower case, with its example words."""
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ModelError(f"Cannot read the topic file {path}: {error.strerror}. Check its path.") from None
    if len(content) > MOST_BYTES:
        raise ModelError(f"The topic file {path} is larger than {MOST_BYTES // 1000} kB. {_FORM}")
    try:
        listed = tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ModelError(f"The topic file {path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ModelError(
            f"The topic file {path} is not valid TOML: {error}. {_FORM}\n"
            "Put a name in double quotes if it has spaces or letters outside a to z."
        ) from None
    if not 0 < len(listed) <= MOST_TOPICS:
        raise ModelError(f"The topic file {path} has {len(listed)} topics, and needs 1 to {MOST_TOPICS}. {_FORM}")
    topics: dict[str, list[str]] = {}
    for name, examples in listed.items():
        if not _NAME.fullmatch(name):
            raise ModelError(f"Rename the topic {name!r} in {path}. A name has up to 40 letters, digits, spaces or -.")
        if not (isinstance(examples, list) and examples and all(isinstance(each, str) for each in examples)):
            raise ModelError(f"The topic {name!r} in {path} needs a list of example words. {_FORM}")
        topics.setdefault(name.lower(), []).extend(examples)
    return topics
